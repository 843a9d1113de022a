"""Derivatives of a function, rather than of a graph. Everything here is built from one thing: the product vᵀ J."""

from collections.abc import Callable, Sequence
from typing import Any

from minigrad._refusals import missing_names, public, refuse
from minigrad.autograd._grad import grad
from minigrad.autograd._modes import enable_grad
from minigrad.core import Tensor
from minigrad.ops.creation import eye
from minigrad.ops.join import stack

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Function = Callable[..., Any]
Tensors = Tensor | tuple[Tensor, ...]


@public
@enable_grad()
def vjp(
    func: Function, inputs: Tensors, v: Tensors | None = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """func(*inputs), and vᵀ J: one backward pass."""
    xs, result = _run(func, inputs, create_graph)
    products = _pull_back(_tuple(result), xs, _vectors(v, _tuple(result)), create_graph, strict)
    return _like(result, _tuple(result), create_graph), _like(inputs, products, create_graph)


@public
@enable_grad()
def jvp(
    func: Function, inputs: Tensors, v: Tensors | None = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """func(*inputs), and J v. The product uᵀ J is linear in u, so pulling v back through it to u gives J v."""
    xs, result = _run(func, inputs, create_graph)
    us = [y.new_zeros(y.shape, requires_grad=True) for y in _tuple(result)]
    pulled = _pull_back(_tuple(result), xs, us, True, strict)
    products = _pull_back(pulled, us, _vectors(v, xs), create_graph, strict)
    return _like(result, _tuple(result), create_graph), _like(result, products, create_graph)


@public
@enable_grad()
def jacobian(
    func: Function, inputs: Tensors, create_graph: bool = False, strict: bool = False, vectorize: bool = False
) -> Any:
    """d output / d input, of shape [*output.shape, *input.shape], a row for each backward pass."""
    if vectorize:
        refuse("vectorize=True", "Leave it out: it changes only PyTorch's speed.")
    xs, result = _run(func, inputs, create_graph)
    blocks = []
    for y in _tuple(result):
        basis = eye(y.numel(), dtype=y.dtype, device=y.device)
        rows = [_pull_back([y], xs, [unit.reshape(y.shape)], create_graph, strict) for unit in basis]
        columns = [stack([row[i] for row in rows]) if rows else x.new_zeros(0) for i, x in enumerate(xs)]
        shaped = [column.reshape(*y.shape, *x.shape) for column, x in zip(columns, xs, strict=True)]
        blocks.append(_like(inputs, shaped, create_graph))
    return tuple(blocks) if isinstance(result, tuple) else blocks[0]


@public
def hessian(
    func: Function, inputs: Tensors, create_graph: bool = False, strict: bool = False, vectorize: bool = False
) -> Any:
    """The second derivatives of a function with one number as its result: the Jacobian of its gradient."""
    return jacobian(_gradient_of(func, inputs, strict), inputs, create_graph, strict, vectorize)


@public
def vhp(
    func: Function, inputs: Tensors, v: Tensors | None = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """func(*inputs), and vᵀ H, without forming H."""
    results: list[Tensor] = []

    def remembering(*xs: Tensor) -> Tensor:
        results.append(func(*xs))
        return results[0]

    _, products = vjp(_gradient_of(remembering, inputs, strict), inputs, v, create_graph, strict)
    return _like(results[0], results, create_graph), products


hvp = vhp  # H is symmetric


def _gradient_of(func: Function, inputs: Tensors, strict: bool) -> Function:
    def gradient(*xs: Tensor) -> Tensors:
        y = func(*xs)
        if not isinstance(y, Tensor) or y.numel() != 1:
            raise RuntimeError("A Hessian needs a function that returns a tensor of one element. Use jacobian.")
        return _like(inputs, _pull_back([y], xs, [y.new_ones(y.shape)], True, strict), True)

    return gradient


def _run(func: Function, inputs: Tensors, create_graph: bool) -> tuple[list[Tensor], Tensors]:
    xs = [x[...] if create_graph and x.requires_grad else x.detach().requires_grad_() for x in _tuple(inputs)]
    return xs, func(*xs)


def _pull_back(
    ys: Sequence[Tensor], xs: Sequence[Tensor], vs: Sequence[Tensor], create_graph: bool, strict: bool
) -> list[Tensor]:
    """Σ vᵀ dy/dx for each x, with zeros where nothing depends on it."""
    live = [(y, v) for y, v in zip(ys, vs, strict=True) if y.requires_grad]
    found = grad([y for y, _ in live], xs, [v for _, v in live], True, create_graph, allow_unused=True)
    if strict and (len(live) < len(ys) or any(each is None for each in found)):
        raise RuntimeError("An output is independent of an input, which strict=True forbids.")
    return [x.new_zeros(x.shape) if each is None else each for x, each in zip(xs, found, strict=True)]


def _vectors(v: Tensors | None, models: Sequence[Tensor]) -> Sequence[Tensor]:
    if v is None and len(models) == 1 and models[0].numel() == 1:
        return [models[0].new_ones(models[0].shape)]
    if v is None or [x.shape for x in _tuple(v)] != [x.shape for x in models]:
        raise RuntimeError(f"v must be given, with the shapes {[list(x.shape) for x in models]}.")
    return _tuple(v)


def _tuple(values: Tensors) -> tuple[Tensor, ...]:
    values = values if isinstance(values, tuple) else (values,)
    if not all(isinstance(x, Tensor) for x in values):
        raise TypeError("The inputs and the function's result must each be a Tensor or a tuple of Tensors.")
    return values


def _like(model: Tensors, values: Sequence[Tensor], create_graph: bool) -> Any:
    values = tuple(x if create_graph else x.detach() for x in values)
    return values if isinstance(model, tuple) else values[0]


__getattr__ = missing_names(__name__, {})
