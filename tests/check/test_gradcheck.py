import inspect

import pytest
import torch

import minigrad
from minigrad.autograd import gradcheck, gradgradcheck


def leaf(device="cpu"):
    return minigrad.randn(2, 3, dtype=minigrad.float64, device=device, requires_grad=True)


def nearly(x):
    """x², with a gradient that is 0.05% too small."""
    return x * (0.999 * x + 0.001 * x.detach())


class OnceOnly(minigrad.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.slope = x.cos()
        return x.sin()

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope


@pytest.mark.parametrize("name", ["gradcheck", "gradgradcheck"])
def test_the_signature_is_pytorch_s(name):
    def described(lib):
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(lib.autograd, name)).parameters.values()]

    assert described(minigrad) == described(torch)


@pytest.mark.parametrize("checker", [gradcheck, gradgradcheck])
@pytest.mark.parametrize("options", [{}, {"fast_mode": True}, {"eps": 1e-6, "atol": 1e-4}])
def test_a_right_gradient_passes(checker, options, device):
    assert (
        checker(lambda x, y, n: (x.softmax(-1) * y**n, x.argmax()), (leaf(device), leaf(device), 3), **options) is True
    )


def test_a_wrong_gradient_raises_with_the_report(device):
    with pytest.raises(RuntimeError, match="1.0005 times too small"):
        gradcheck(nearly, leaf(device))
    assert gradcheck(nearly, leaf(device), raise_exception=False) is False


def test_the_caller_s_own_step_and_tolerances_decide():
    assert gradcheck(nearly, leaf(), rtol=1e-2)
    with pytest.raises(RuntimeError, match="(?s)eps=0.5.*The gradient is right"):
        gradcheck(minigrad.exp, leaf(), eps=0.5)


def test_a_backward_that_cannot_be_differentiated(device):
    assert gradcheck(OnceOnly.apply, leaf(device))
    with pytest.raises(RuntimeError, match="missing"):
        gradgradcheck(OnceOnly.apply, leaf(device), minigrad.ones(2, 3, dtype=minigrad.float64, device=device))


def test_what_is_not_supported_is_refused():
    with pytest.raises(NotImplementedError, match="reverse mode only"):
        gradcheck(minigrad.exp, leaf(), check_forward_ad=True)
    with pytest.raises(NotImplementedError, match="nondet_tol"):
        gradgradcheck(minigrad.exp, leaf(), nondet_tol=1e-3)
    with pytest.raises(ValueError, match="requires_grad=True"):
        gradcheck(minigrad.exp, leaf().detach())
