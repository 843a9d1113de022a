"""Functions that run around a module's forward and backward passes, to watch or change what goes through."""

from collections.abc import Callable
from typing import Any

from minigrad.autograd import Function
from minigrad.core import Tensor

Hook = Callable[..., Any]
Gradients = tuple[Tensor | None, ...]


class Hooks:
    """One module's hooks. Each kind runs in the order in which it was registered."""

    def __init__(self) -> None:
        self.before: dict[object, Hook] = {}
        self.after: dict[object, Hook] = {}
        self.backward: dict[object, Hook] = {}

    def call(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for hook in list(self.before.values()):  # a list, because a hook may remove itself
            if (changed := hook(module, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        watch = _BackwardWatch(module, list(self.backward.values())) if self.backward else None
        if watch:
            args = watch.tap_inputs(args)
        output = module.forward(*args, **kwargs)
        for hook in list(self.after.values()):
            if (changed := hook(module, args, output)) is not None:
                output = changed
        return watch.tap_outputs(output) if watch else output


class _BackwardWatch:
    """Serves the backward hooks of one call, with a tap on the call's outputs and another on its inputs.

    The backward pass reaches the outputs first, where their gradients are noted, and runs the hooks at the inputs.
    """

    def __init__(self, module: Any, hooks: list[Hook]) -> None:
        self.module, self.hooks = module, hooks
        self.grad_output: Gradients | None = None

    def tap_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        self.input_count, self.has_tracked_input = len(args), any(map(_is_tracked, args))
        return _tap(args, self._at_inputs, zero_if_unused=True)

    def tap_outputs(self, output: Any) -> Any:
        if not isinstance(output, tuple):
            return _tap((output,), self._at_outputs)[0]
        return getattr(output, "_make", tuple)(_tap(output, self._at_outputs))  # a named tuple stays one

    def _at_outputs(self, grad_output: Gradients) -> Gradients:
        self.grad_output = grad_output
        if not self.has_tracked_input:  # the backward pass will never get to the inputs
            self._at_inputs((None,) * self.input_count)
        return grad_output

    def _at_inputs(self, grad_input: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        for hook in self.hooks if grad_output else ():
            if (changed := hook(self.module, grad_input, grad_output)) is not None:
                if not isinstance(changed, tuple | list) or len(changed) != len(grad_input):
                    raise RuntimeError(f"A backward hook must return None, or a tuple of {len(grad_input)} gradients.")
                grad_input = tuple(changed)
        return grad_input


class _Tap(Function):
    """The identity, except that its gradients go through `on_backward`."""

    @staticmethod
    def forward(ctx: Any, on_backward: Callable[[Gradients], Gradients], zero_if_unused: bool, *tensors: Tensor) -> Any:
        ctx.on_backward = on_backward
        ctx.set_materialize_grads(zero_if_unused)
        copies = tuple(tensor.clone() for tensor in tensors)
        ctx.mark_non_differentiable(
            *(x for x, needs in zip(copies, ctx.needs_input_grad[2:], strict=True) if not needs)
        )
        return copies

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        return None, None, *ctx.on_backward(grads)


def _tap(
    values: tuple[Any, ...], on_backward: Callable[[Gradients], Gradients], zero_if_unused: bool = False
) -> tuple[Any, ...]:
    """Put the tensors among the values through one _Tap. `on_backward` sees None in the places of the other values."""
    if not any(map(_is_tracked, values)):
        return values
    places, count = [place for place, value in enumerate(values) if isinstance(value, Tensor)], len(values)

    def in_all_places(grads: Gradients) -> Gradients:
        by_place = dict(zip(places, grads, strict=True))
        changed = on_backward(tuple(by_place.get(place) for place in range(count)))
        return tuple(changed[place] for place in places)

    tapped = _Tap.apply(in_all_places, zero_if_unused, *(values[place] for place in places))
    by_place = dict(zip(places, tapped, strict=True))
    return tuple(by_place.get(place, value) for place, value in enumerate(values))


def _is_tracked(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad
