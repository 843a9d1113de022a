"""PyTorch's second home for Function, and its decorator for a backward that autograd cannot follow."""

import functools
from collections.abc import Callable
from typing import Any

from minigrad._refusals import refuse
from minigrad.autograd._function import Function
from minigrad.core import mode

__all__ = ["Function", "once_differentiable"]


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a backward that leaves the graph, as through NumPy, so that it cannot give a wrong second derivative."""

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        if mode.grad_enabled:
            refuse("create_graph=True through a once_differentiable Function", "Write its backward on tensors.")
        return fn(ctx, *grads)

    return backward
