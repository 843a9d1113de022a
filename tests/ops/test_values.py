"""Expressions whose value, dtype or printed form must be PyTorch's: promotion, creation, edges and conversions."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch

import minigrad
from tests.oracle import assert_agrees, assert_same, assert_same_result

DTYPES = ["bool", "uint8", "int8", "int32", "int64", "float32", "float64"]


@pytest.mark.parametrize("operation", ["add", "mul", "div", "maximum", "lt", "pow"])
def test_promotion(operation, device):
    def program(lib, device):
        tensors = [lib.ones(shape, dtype=getattr(lib, name), device=device) for name in DTYPES for shape in ((), (2,))]
        numbers = [] if operation == "maximum" else [2, 0.5, np.float64(2), np.int32(2)]
        pairs = itertools.product(tensors[2 * (operation == "pow") :], tensors + numbers)
        return [getattr(x, operation)(y) for x, y in pairs]

    assert_same_result(program, device)


@pytest.mark.parametrize(
    "expression",
    [
        "lib.tensor([1, 2.5]), lib.tensor([True, 2]), lib.tensor([]), lib.tensor(range(3)), lib.tensor([[], []])",
        "lib.tensor(np.ones(3)), lib.tensor(np.float64(1)), lib.tensor([np.float32(1), 2]), lib.tensor([x.sum(), 1])",
        "lib.tensor([1.7, -1.7], dtype=lib.long), lib.tensor([0.1], dtype=float), lib.tensor(2**62 + 1)",
        "lib.Tensor([1, 2]), lib.Tensor(2, 3).shape, lib.LongTensor([1]), lib.FloatTensor(np.ones(2)), lib.Tensor()",
        "lib.zeros(2, 3), lib.ones((2,), dtype=lib.bool), lib.ones(size=()), lib.full((2,), 7), lib.full([1], 0.5)",
        "lib.zeros_like(x.long()), lib.full_like(x, 2), lib.ones_like(x, dtype=int), lib.empty_like(x).shape",
        "x.new_zeros(2), x.new_ones((1, 2)), x.new_full((2,), 3), x.new_tensor([1, 2]), x.new_empty(3).shape",
        "lib.arange(3), lib.arange(1, 2, 0.3), lib.arange(5, 0, -2), lib.arange(0), lib.arange(3, dtype=lib.double)",
        "lib.linspace(0, 1, 4), lib.eye(2, 3), lib.meshgrid(x[0], x[:, 0], indexing='xy'), lib.as_tensor(np.ones(2))",
        "x.sum(axis=0, keepdims=True), x.size(-1), x.shape[1:].numel(), x.T.is_contiguous(), x.T.stride(), 2 in x",
        "x.tolist(), x[0, 0].item(), float(x[0, 1]), int(x[1, 1]), f'{x.mean():.2f}', [5, 6][x[0, 0].long()]",
        "x == None, lib.equal(x, x), lib.equal(x, x.T), lib.allclose(x, x + 1e-9), lib.allclose(x, x + 0.1)",
        "x.clone().unsqueeze_(0).squeeze_(0), x.type(lib.int32), x.type_as(x > 0), list(x), x.to(x) is x",
        "x[0, [2, 0]], x[None][0, :, [0, 1]], x[True], x[[]], x[x[:, 0].long() % 2], x[np.array([True, False])]",
        "x.long() // -2, x.long() % -2, x.div(-2, rounding_mode='trunc'), 2 ** x.long(), np.float64(2) * x",
        "lib.cat([lib.tensor([], device=x.device), x]), lib.where(x > 2), lib.where(x > 2, 1, 0.5)",
        "x.round(decimals=1), x.type(lib.LongTensor), x.new_tensor([0, 5, 5]).topk(1)",
        "lib.full((100_000, 2), 0.1, device=x.device).mean(0), lib.full((7,), 0.1, device=x.device).std()",
        "x.new_tensor([2**13, 2**15]).log2().ceil(), x.new_tensor([2**13, 2**15]).log2().floor()",
        "x.double().new_tensor([1e3, 1e6]).log10().long(), (x * 1e8).lerp(x, 1.0), (x * 1e19).std()",
        "x.new_tensor([1e30, 1e-30, 1e30, 1e-30]).prod(), x.new_tensor([1e-30, 1e30, 1e30]).cumprod(0)",
        "(row := x[0]).flatten() is row",
        "(x > 1).sum(), (x > 1).cumsum(0), x.byte().sum(dtype=lib.uint8), x[:0].sum(0), x[:0].prod(), x[:0].mean()",
        "lib.finfo(lib.float32).eps, lib.iinfo(lib.int8).min, lib.result_type(x, 1) is lib.get_default_dtype()",
    ],
)
def test_expression(expression, device):
    def program(lib, device):
        x = lib.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.25]], device=device)
        return eval(expression, {"lib": lib, "np": np, "x": x})

    assert_same_result(program, device)


@pytest.mark.parametrize(
    "expression",
    [
        "x.relu(), x.abs(), x.clamp(0, 2), x.sign(), x.max(), x.amax(1), x.min(0)[0], lib.maximum(x, x.flip(0))",
        "x.prod(1), x.prod(), x.cumprod(1), x.std(1), x.norm(dim=1), x.norm(1), x ** 0, x.abs() ** x.abs()",
        "x.relu().sqrt()",
        "(x + x[2].log()).max()",
        "(x + x[2].log().detach()).amax(0)",
        "(x * 1000).sigmoid(), (x * 1000).softmax(1), (x * 1000).log_softmax(0), (x * 1000).logsumexp(1)",
        "F.gelu(x * 1000), F.gelu(x * 1000, approximate='tanh'), F.layer_norm(x + 1e6, [3])",
        "F.cross_entropy(x.masked_fill(x == 2, -inf), (x[:, 0] * 0).long())",
        "F.scaled_dot_product_attention(x, x, x, attn_mask=x > 0)",
        "F.embedding(x.abs().long(), x, padding_idx=-3)",
    ],
)
def test_ties_kinks_and_extremes(expression, device):
    def program(lib, x):
        return eval(expression, {"lib": lib, "F": lib.nn.functional, "x": x, "inf": math.inf})

    values = np.array([[0.0, 2.0, 2.0], [0.0, 0.0, 0.0], [-1.0, 2.0, 0.0]])
    assert_agrees(program, values, device=device, smooth=False, second=False)


@pytest.mark.parametrize(
    "expression",
    [
        "lib.tensor([1.0, -20.0]), lib.tensor([[0.5, 10.25], [0.0, -3.0]]), lib.tensor(3.5), lib.tensor([1e-6, 1.0])",
        "lib.tensor([1, 200]), lib.tensor([True, False]), lib.ones(2, 1, 2).double(), lib.tensor([1]).int()",
        "lib.tensor([]), lib.zeros(0, 3), lib.tensor([math.nan, math.inf, 1.5]), lib.zeros(3), lib.ones(2, 3).shape",
        "lib.ones(2, requires_grad=True), lib.ones(2, requires_grad=True) * 2, lib.nn.Parameter(lib.ones(1))",
        "lib.arange(40), lib.arange(30) / 7, lib.arange(2000), lib.ones(40, 40), lib.arange(40.0).view(2, 20) / 3",
    ],
)
def test_printing(expression):
    ours, theirs = (map(repr, eval(expression, {"lib": lib, "math": math})) for lib in (minigrad, torch))
    assert [text.replace("minigrad", "torch") for text in ours] == list(theirs)


def test_a_deep_copy_is_a_separate_leaf(device):
    x = minigrad.ones(2, device=device, requires_grad=True)
    x.note = ["mine"]
    twin, again = copy.deepcopy([x, x])
    (twin * 2).sum().backward()
    assert twin is again and type(twin) is type(x) and twin.note == x.note and twin.note is not x.note
    assert x.grad is None and twin.grad.tolist() == [2, 2] and twin.device == x.device


def test_numpy_shares_memory_and_tensor_copies():
    array = np.zeros(2)
    shared, copied = minigrad.from_numpy(array), minigrad.tensor(array)
    array[0] = 1
    shared.numpy()[1] = 2
    assert_same([shared, copied], [torch.tensor([1, 2]).double(), torch.zeros(2).double()])
    assert np.asarray(shared).tolist() == array.tolist() == [1, 2]


def test_linear_cross_entropy_with_every_target_ignored_sends_back_zeros(device):
    x, weight = (minigrad.randn(3, 4, device=device, requires_grad=True) for _ in range(2))
    loss = minigrad.nn.functional.linear_cross_entropy(x, weight, minigrad.full((3,), -100, device=device))
    loss.backward()
    assert loss.isnan().item()
    assert x.grad.tolist() == weight.grad.tolist() == [[0] * 4] * 3
