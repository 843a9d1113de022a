import numpy as np
import pytest

import minigrad
from minigrad.check import against_torch

X = np.random.default_rng(0).standard_normal((3, 2)).astype(np.float32)


def test_a_program_that_agrees(device):
    def program(lib):
        where = device if lib is minigrad else "cpu"
        x = lib.tensor(X, device=where, requires_grad=True)
        first, second = (lib.zeros(2, device=where, requires_grad=True) for _ in range(2))
        y = (x + first).softmax(-1) * x + 3 * second
        return {"y": y, "best": y.max(0), "shape": y.shape, "loss": y.sum().item()}

    report = against_torch(program)
    assert report.ok and "3 gradient(s)" in str(report), report


@pytest.mark.parametrize(
    ("ours", "finding"),
    [
        (lambda x: x * x * 1.001, "In the result at"),
        (lambda x: (x * x).double(), "float64 of shape [3, 2]; in PyTorch it is float32"),
        (lambda x: (x * x).T, "shape [2, 3]"),
        (lambda x: [x * x], "In minigrad the result is [tensor"),
        (lambda x: x * x.detach(), "different gradients"),
        (lambda x: (x * x).detach(), "different gradients"),
    ],
)
def test_a_program_that_differs(ours, finding):
    def program(lib):
        x = lib.tensor(X, requires_grad=True)
        return ours(x) if lib is minigrad else x * x

    report = against_torch(program)
    assert not report.ok and finding in str(report), report


def test_a_program_may_call_backward_itself():
    def program(lib):
        x = lib.tensor(X, requires_grad=True)
        loss = x.exp().sum()
        loss.backward()
        return loss, x.grad

    against_torch(program).assert_ok()


def test_random_inputs_get_a_hint_and_leave_the_stream_alone():
    before = minigrad.get_rng_state().tolist()
    assert "different random numbers" in str(against_torch(lambda lib: lib.randn(3)))
    assert minigrad.get_rng_state().tolist() == before


def test_a_program_that_returns_nothing_does_not_pass():
    with pytest.raises(TypeError, match="Return its results"):
        against_torch(lambda lib: None)
