"""The comparisons are of like with like. Nothing here asserts a time."""

import numpy as np
import pytest

import minigrad
from tests.benchmarks import gpu, steps, training
from tests.benchmarks.measuring import require_agreement
from tests.benchmarks.products import seconds_in_products
from tests.benchmarks.programs import PROGRAMS, gpt_program
from tests.transformer.helpers import number_pairs

SMALL_PROGRAMS = {
    "gpt": gpt_program(2, 8, width=16, vocabulary=20),
    "lstm": PROGRAMS["LSTM of width 128, 32 × 50 tokens"]._replace(shape=(4, 2)),
    "perceptron": PROGRAMS["Perceptron of width 16, 8 rows"],
}


@pytest.mark.parametrize("peer", ["PyTorch", "HIPS autograd", "MyGrad"])
@pytest.mark.parametrize("name", SMALL_PROGRAMS)
def test_each_peer_takes_the_same_steps(peer, name):
    pytest.importorskip(steps.PACKAGES[peer])
    ours, theirs = (steps.STEP_MAKERS[library](SMALL_PROGRAMS[name]) for library in ("minigrad", peer))
    np.testing.assert_allclose([ours() for _ in range(3)], [theirs() for _ in range(3)], rtol=1e-4)


def test_pytorch_is_given_the_trainers_model_and_batches(monkeypatch):
    pytest.importorskip("torch")
    for name, value in {"STEPS": 2, "WARM_UP": 1, "sentence_pairs": lambda: number_pairs(40)}.items():
        monkeypatch.setattr(training, name, value)
    ours = training.on_minigrad(workers=2)
    assert [len(examples) for examples, *_ in ours["steps"]] == [40, 40]
    training.on_pytorch(ours)
    with pytest.raises(SystemExit, match="disagree in the first batch"):
        training.on_pytorch(ours | {"first loss": ours["first loss"] * 1.001})


def test_the_gpu_comparison_takes_the_same_steps(device, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(gpu, "time_steps", lambda step: [step(), step()])
    monkeypatch.setattr(minigrad, "set_float32_matmul_precision", lambda precision: None)
    require_agreement("tiny", gpu.on_minigrad("highest", "tiny", device), gpu.on_pytorch("highest", "tiny", "cpu"))


def test_only_matrix_products_are_timed():
    x = minigrad.ones(3, 3)
    assert seconds_in_products(lambda: (x * x).exp()) == 0
    assert seconds_in_products(lambda: x @ x) > 0
    array = x.numpy()
    for product in (lambda: array @ array, lambda: array.dot(array), lambda: np.matmul(array, array)):
        assert seconds_in_products(product) > 0
