"""A value that backward needs, and that has been overwritten, is an error. It is never a wrong gradient."""

import numpy as np
import pytest
import torch

import minigrad
from minigrad.nn import functional as F
from tests.oracle import assert_agrees, assert_same_error

STALE = "modified by an inplace operation"
MATRIX = np.arange(1.0, 7.0).reshape(2, 3)


def step(lib, x):
    x.grad = lib.ones_like(x)
    lib.optim.SGD([x], lr=1).step()


@pytest.mark.parametrize(
    "write",
    [
        lambda lib, x: x.detach().add_(1),
        lambda lib, x: x.detach()[0].zero_(),
        lambda lib, x: x.detach().view(-1).mul_(2),
        lambda lib, x: lib.no_grad()(x.copy_)(x * 2),
        step,
    ],
)
@pytest.mark.parametrize("use", [lambda lib, x: x.sin(), lambda lib, x: lib.nn.functional.linear(x, x)])
def test_an_overwritten_input(use, write, device):
    def program(lib, device):
        x = lib.ones(2, 2, device=device, requires_grad=True)
        loss = use(lib, x).sum()
        write(lib, x)
        loss.backward()

    assert_same_error(program, device, STALE)


@pytest.mark.parametrize("name", ["exp", "tanh", "relu_", "softmax", "log_softmax"])
def test_an_overwritten_output(name, device):
    def program(lib, device):
        out = getattr(lib.ones(2, device=device, requires_grad=True) * 1, name)(*[0] * ("softmax" in name))
        out *= 2
        out.sum().backward()

    assert_same_error(program, device, STALE)


LOOKUPS = [
    lambda x, ids: x[ids],
    lambda x, ids: x[:, ids],
    lambda x, ids: x.gather(1, ids[None]),
    lambda x, ids: x.index_select(0, ids),
    lambda x, ids: F.embedding(ids, x),
    F.cross_entropy,
    F.nll_loss,
]


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_an_index_tensor_changed_after_the_lookup(lookup, device):
    x, ids = minigrad.ones(2, 2, device=device, requires_grad=True), minigrad.tensor([0, 0], device=device)
    loss = lookup(x, ids).sum()
    ids[0] = 1
    with pytest.raises(RuntimeError, match=STALE):
        loss.backward()


@pytest.mark.parametrize("kind", [np.array, list])
def test_an_array_or_list_changed_after_the_lookup(kind, device):
    x, ids = minigrad.ones(2, device=device, requires_grad=True), kind([1, 1])
    loss = x[ids].sum()
    ids[0] = 0
    loss.backward()
    assert x.grad.tolist() == [0, 2]


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_indices_changed_behind_the_counters_back(lookup):
    x, ids = minigrad.ones(2, 2, requires_grad=True), minigrad.tensor([0, 0])
    loss = lookup(x, ids).sum()
    expected = minigrad.autograd.grad(loss, x, retain_graph=True)[0].tolist()
    ids.numpy()[:] = 1
    loss.backward()
    assert x.grad.tolist() == expected


def test_a_mask_changed_after_the_lookup(device):
    x = minigrad.ones(2, device=device, requires_grad=True)
    loss = x[mask := x > 0].sum()
    mask[0] = False
    with pytest.raises(RuntimeError, match=STALE):
        loss.backward()


def test_a_write_to_a_value_that_no_needed_rule_reads(device):
    def program(lib, x):
        hidden, total = x * 1, lib.no_grad()(x.sum)(1)
        results = [lib.nn.functional.linear(hidden, x.new_ones(2, 3)), hidden.softmax(0), hidden.mean()]
        hidden += 1
        total += x[:, 0]
        return *results, total - x.detach().sum(1)

    assert_agrees(program, MATRIX, device=device, second=False)


def test_a_batch_refilled_through_numpy():
    batch, weight = np.array([1.0, 2.0]), minigrad.ones(2, requires_grad=True)
    loss = (minigrad.from_numpy(batch) * weight).sum()
    batch[:] = 0
    loss.backward()
    assert weight.grad.tolist() == [1, 2]


def scale_a_column(lib, x):
    base = x * 1
    base[:, 1] *= x[:, 0]
    return base


def read_an_old_view(lib, x):
    base = (x * 1).T
    row = base[1:, 0]
    base.mul_(x.T)
    return row, base


def fill_a_buffer_through_a_view(lib, x):
    buffer = x.new_zeros(3, 3)
    flat, corner = buffer.view(-1), buffer[1:, 1:]
    corner += x[:, :2]
    buffer.diagonal().add_(x[0])
    return flat, corner


@pytest.mark.parametrize("program", [scale_a_column, read_an_old_view, fill_a_buffer_through_a_view])
def test_writes_reach_every_view(program, device):
    assert_agrees(program, MATRIX, device=device)


def library_of(x):
    return minigrad if isinstance(x, minigrad.Tensor) else torch


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x: x.add_(1), "no_grad"),
        (lambda x: x[0].zero_(), "leaf"),
        (lambda x: (x * 1).chunk(2)[0].mul_(2), "clone"),
        (lambda x: library_of(x).no_grad()((x * 1).t)().mul_(2), "made under no_grad"),
        (lambda x: (x * 1).expand(2, 2, 2).add_(1), "one place in memory"),
        (lambda x: (x * 1)[0].add_(x), r"shape \[2, 2\] cannot be written into shape \[2\]"),
        (lambda x: x.long().div_(2), "cannot be written into minigrad.int64"),
    ],
)
def test_writes_that_are_errors(write, message, device):
    assert_same_error(lambda lib, device: write(lib.ones(2, 2, device=device, requires_grad=True)), device, message)
