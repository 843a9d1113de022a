import weakref

import numpy as np
import pytest

import minigrad
from tests.oracle import assert_agrees, assert_same_error, assert_same_result

X = np.array([0.5, -1.0, 2.0])


def function(lib, forward, backward, **more):
    methods = {"forward": forward, "backward": backward, **more}
    return type("Mine", (lib.autograd.Function,), {name: staticmethod(each) for name, each in methods.items()}).apply


def exp_and_scale(lib):
    def forward(ctx, x, factor, y):
        out, count = x.exp(), (x > 0).sum()
        ctx.save_for_backward(out, None, y, x)
        ctx.factor = factor
        return out, "text", x * y * factor, count

    def backward(ctx, grad_out, _, grad_scaled, __):
        out, nothing, y, x = ctx.saved_tensors
        assert nothing is None and ctx.needs_input_grad[:2] == (True, False)
        return grad_out * out + grad_scaled * y * ctx.factor, None, grad_scaled * x * ctx.factor

    return function(lib, forward, backward)


@pytest.mark.parametrize("used", [(0,), (2,), (0, 2, 3)])
def test_several_outputs_to_the_second_derivative(used, device):
    def program(lib, x, y):
        outputs = exp_and_scale(lib)(x, 3.0, y)
        return [outputs[index] for index in used]

    assert_agrees(program, X, np.array(1.5), device=device)


def test_an_output_kept_as_an_attribute_has_its_history(device):
    def forward(ctx, x):
        ctx.out = x.exp()
        return ctx.out

    assert_agrees(lambda lib, x: function(lib, forward, lambda ctx, grad: grad * ctx.out)(x), X, device=device)


def test_saved_tensors_come_back_as_they_were(device):
    def program(lib, device):
        x, seen = lib.ones(2, device=device, requires_grad=True), []

        def backward(ctx, grad):
            leaf, hidden = ctx.saved_tensors
            seen.extend([leaf is x, hidden.requires_grad])
            with lib.enable_grad():
                return None, lib.autograd.grad(hidden.sin(), hidden, grad)[0]

        function(lib, lambda ctx, *args: ctx.save_for_backward(*args) or args[1].sin(), backward)(
            x, x * 2
        ).sum().backward()
        return seen, x.grad

    assert_same_result(program, device)


def test_once_differentiable_refuses_a_second_derivative(device):
    backward = minigrad.autograd.function.once_differentiable(lambda ctx, grad: grad * 2)
    x = minigrad.ones(1, device=device, requires_grad=True)
    y = function(minigrad, lambda ctx, x: x * 2, backward)(x)
    assert minigrad.autograd.grad(y, x)[0].item() == 2
    with pytest.raises(NotImplementedError, match="on tensors"):
        minigrad.autograd.grad(y, x, create_graph=True)


def test_context_options(device):
    def program(lib, device):
        seen = []

        def setup_context(ctx, inputs, outputs):
            ctx.mark_non_differentiable(outputs[2])
            ctx.set_materialize_grads(False)

        def backward(ctx, first, second, third):
            seen.extend([second, third])
            return -first

        x = lib.ones(2, device=device, requires_grad=True)
        outputs = function(lib, lambda x: (x, x * 2, x * 3), backward, setup_context=setup_context)(x)
        outputs[0].sum().backward()
        return x.grad, x.is_leaf, seen, [out.requires_grad for out in outputs]

    assert_same_result(program, device)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda ctx, grad: grad, "1 gradients for the 2 arguments"),
        (lambda ctx, grad: (grad, grad), "must be None"),
        (lambda ctx, grad: (grad[:2], None), r"shape \[2\] for tensor 0, whose shape is \[3\]"),
    ],
)
def test_a_bad_backward(backward, message, device):
    def program(lib, device):
        function(lib, lambda ctx, x, k: x * k, backward)(
            lib.ones(3, device=device, requires_grad=True), 2
        ).sum().backward()

    assert_same_error(program, device, message)


@pytest.mark.parametrize("which", ["input", "output"])
def test_a_saved_tensor_that_is_overwritten(which, device):
    def program(lib, device):
        x = lib.ones(3, device=device, requires_grad=True) * 1
        out = exp_and_scale(lib)(x, 2, lib.ones(3, device=device))[0]
        (x if which == "input" else out).add_(1)
        out.sum().backward()

    assert_same_error(program, device, "modified by an inplace operation")


def test_a_saved_output_makes_no_cycle(device):
    x = minigrad.ones(3, device=device, requires_grad=True)
    node = weakref.ref(exp_and_scale(minigrad)(x, 2, x)[0].grad_fn)
    assert node() is None
