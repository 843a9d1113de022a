"""The two libraries draw different random numbers, so what is compared is their distribution."""

import pytest
import torch
from scipy.stats import ks_2samp

import minigrad
from minigrad import nn
from tests.both import error_of, on_both, plain

FILLS = [
    ("uniform_", {"a": -2.0, "b": 3.0}),
    ("normal_", {"mean": 1.0, "std": 0.5}),
    ("trunc_normal_", {"mean": 0.5, "std": 2.0}),
    ("trunc_normal_", {"std": 0.02}),
    ("orthogonal_", {"gain": 2.0}),
    ("xavier_uniform_", {"gain": 2.0}),
    ("xavier_normal_", {}),
    ("kaiming_uniform_", {"a": 1.0}),
    ("kaiming_uniform_", {"mode": "fan_out", "nonlinearity": "tanh"}),
    ("kaiming_normal_", {}),
    ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "relu"}),
]
LAYERS = [
    ("Linear", (50, 400)),
    ("Embedding", (100, 40)),
    ("Conv2d", (8, 400, 3, 1, 0, 1, 2)),
    ("RNNCell", (10, 400)),
    ("LSTM", (10, 100, 2)),
    ("GRU", (10, 100)),
    ("MultiheadAttention", (60, 2)),
    ("LayerNorm", (3,)),
    ("RMSNorm", (3,)),
    ("BatchNorm2d", (3,)),
]


def assert_same_distribution(ours, theirs):
    ours, theirs = plain(ours).ravel(), plain(theirs).ravel()
    assert ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4
    assert ours.std() == pytest.approx(theirs.std(), rel=3 / len(ours) ** 0.5)


@pytest.fixture(autouse=True)
def seeded_torch():
    torch.manual_seed(0)


def test_every_function_is_tested():
    exact = {"calculate_gain", "constant_", "zeros_", "ones_", "eye_"}
    assert {name for name, _ in FILLS} | exact == set(nn.init.__all__)


@pytest.mark.parametrize("name, options", FILLS)
def test_random_fills(name, options, device):
    weight, fill = nn.Parameter(minigrad.zeros(100, 12, 3, 2, device=device)), getattr(nn.init, name)
    assert fill(weight, **options) is weight and weight.is_leaf and weight.dtype == minigrad.float32
    assert_same_distribution(weight, getattr(torch.nn.init, name)(torch.zeros(100, 12, 3, 2), **options))
    repeats = [fill(weight, generator=minigrad.Generator(device).manual_seed(1), **options).tolist() for _ in range(2)]
    assert repeats[0] == repeats[1]


@pytest.mark.parametrize("name, args", LAYERS)
def test_layers_start_as_pytorchs_do(name, args, device):
    ours, theirs = getattr(nn, name)(*args, device=device).state_dict(), getattr(torch.nn, name)(*args).state_dict()
    for key, value in theirs.items():
        assert ours[key].device.type == device
        if len(value.unique()) == 1:
            assert ours[key].tolist() == value.tolist()
        else:
            assert_same_distribution(ours[key], value)


@on_both
def test_exact_fills_and_gains(torch, make):
    init = torch.nn.init
    filled = [fill(make.normal(2, 3, requires_grad=True)) for fill in (init.zeros_, init.ones_, init.eye_)]
    gains = [
        init.calculate_gain(name) for name in ("linear", "conv2d", "sigmoid", "tanh", "relu", "leaky_relu", "selu")
    ]
    wide, tall = init.orthogonal_(make.normal(2, 5)), init.orthogonal_(make.normal(5, 2), gain=3)
    return filled, init.constant_(make.normal(2), 0.5), gains, wide @ wide.T, tall.T @ tall


@on_both
def test_mistakes(torch, make):
    init, bias = torch.nn.init, make.normal(3)
    steps = [
        lambda fill=fill: fill(bias)
        for fill in (init.xavier_normal_, init.kaiming_uniform_, init.orthogonal_, init.eye_)
    ]
    steps += [lambda: init.calculate_gain("gelu"), lambda: init.kaiming_normal_(make.normal(2, 2), mode="fan_avg")]
    return [error_of(step) for step in steps]
