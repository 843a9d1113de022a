"""An op of your own, in PyTorch's form: a static `forward` and `backward` that share a context."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from minigrad._refusals import refuse
from minigrad.core import Op, Tensor
from minigrad.core.graph import Edge, tie_views
from minigrad.core.mode import mode, recording
from minigrad.core.op import to_save
from minigrad.core.rules import Needs
from minigrad.ops.arguments import broadcasts


class Context:
    """The `ctx` that carries values from `forward` to `backward`. Any attribute may be set on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._tensors: Sequence[Tensor | None] = ()
        self._constant: Sequence[Tensor] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors, and have it noticed if one is overwritten before backward reads it."""
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise TypeError("save_for_backward takes only tensors. Keep anything else as an attribute of ctx.")
        self._tensors = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return tuple(self._tensors)

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        self._constant = outputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, the gradient of an unused output arrives as None rather than zeros."""
        self._materialize = value

    def mark_dirty(self, *tensors: Tensor) -> None:
        refuse("a Function that changes its input in place", "Change a clone() of it, and return that.")


class Function:
    """Subclass it with static methods `forward(ctx, *args)` and `backward(ctx, *grads)`, and call `.apply(*args)`."""

    forward: Any
    backward: Any

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        if kwargs:
            refuse("keyword arguments to Function.apply", "Pass them by position.")
        ctx = Context(tuple(isinstance(x, Tensor) and x.requires_grad for x in args))
        call = Call(cls, ctx)
        for observer in mode.observers:
            observer.before_forward(call, [x for x in args if isinstance(x, Tensor)])
        with recording(False):
            if hasattr(cls, "setup_context"):
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
            else:
                result = cls.forward(ctx, *args)
        results = call.attach(args, result if isinstance(result, tuple) else (result,))
        return results if isinstance(result, tuple) else results[0]

    def __call__(self, *args: Any) -> None:
        raise RuntimeError(f"A Function is not called through an instance. Write {type(self).__name__}.apply(...).")


class Call(Op):
    """The node for one use of a Function. It has an edge for each tensor among the arguments."""

    def __init__(self, function: type[Function], ctx: Context) -> None:
        self.function, self.ctx = function, ctx

    def attach(self, args: Sequence[Any], results: Sequence[Any]) -> tuple[Any, ...]:
        """Give the results of `forward` this node as their history, and take over the tensors that it saved."""
        inputs, made = ([x for x in values if isinstance(x, Tensor)] for values in (args, results))
        given = set(inputs)
        outputs = [x.detach() if x in given or x.requires_grad else x for x in made]  # those have a history already
        self.is_input, self.is_output = ([isinstance(x, Tensor) for x in values] for values in (args, results))
        self.constants = [x for x in args if not isinstance(x, Tensor)]  # for an observer to run it again
        self.blanks = [(x.shape, x.new_zeros(())) for x in outputs]
        for out in outputs:
            out._view = None
        for source in inputs:  # an input that is handed back, or a view of one, must not be written to unnoticed
            tie_views(source, outputs, writable=False)
        if mode.grad_enabled:
            self._record(inputs, outputs)
        if self.edges:
            constant = set(self.ctx._constant)
            for x, out in zip(made, outputs, strict=True):
                out._edge = None if x in constant else out._edge
            self._save_context({x: i for i, x in enumerate(made) if outputs[i]._edge and x not in given})
        self.ctx._tensors = self.ctx._constant = ()
        for observer in mode.observers:
            observer.after_forward(self, inputs, outputs)
        remaining = iter(outputs)
        return tuple(next(remaining) if isinstance(x, Tensor) else x for x in results)

    def _save_context(self, index_of_output: dict[Tensor, int]) -> None:
        """Save the context's tensors as any op would, noting which of them are outputs and which are leaves."""
        tensors = self.ctx._tensors
        self.output_indices = [None if x is None else index_of_output.get(x) for x in tensors]
        self.leaves = {place: x for place, x in enumerate(tensors) if x is not None and x.is_leaf}
        for place, x in enumerate(tensors):
            if x is not None:
                edge = None if x in index_of_output else x._edge  # an output's edge would make a cycle
                self._require_saved()[place] = to_save(x, edge)

    @classmethod
    def _places_to_save(cls, needs: Needs) -> set[int]:  # type: ignore[override]
        return set()  # the context says what to save

    def _differentiate(self, grads: Mapping[int, Tensor], needs: Needs) -> Sequence[Tensor | None]:
        arrived = (grads[index] if index in grads else self._blank(index) for index in range(len(self.blanks)))
        self.ctx._tensors = [self._saved_tensor(place) for place in range(len(self.output_indices))]
        try:
            result = self.function.backward(self.ctx, *(next(arrived) if is_one else None for is_one in self.is_output))
        finally:
            self.ctx._tensors = ()
        return self._checked(list(result) if isinstance(result, tuple) else [result])

    def _blank(self, index: int) -> Tensor | None:
        """The gradient of an output that nothing used."""
        shape, zero = self.blanks[index]
        return zero.new_zeros(shape) if self.ctx._materialize else None

    def _saved_tensor(self, place: int) -> Tensor | None:
        if place not in self._require_saved():
            return None
        with recording(True):  # with its history, since the user's backward may ask whether it requires grad
            tensor, index = self._restore(place), self.output_indices[place]
        if index is not None:
            tensor._edge = Edge(self, index, tensor._array.shape, tensor._array.dtype)
        leaf = self.leaves.get(place)
        return leaf if leaf is not None and leaf._array is tensor._array else tensor

    def _free(self) -> None:
        super()._free()
        self.leaves = {}

    def _checked(self, grads: list[Any]) -> list[Tensor | None]:
        count = len(self.is_input)
        if len(grads) < count or any(grad is not None for grad in grads[count:]):
            raise RuntimeError(
                f"{self.title}.backward returned {len(grads)} gradients for the {count} arguments of forward. "
                "Return one for each, with None for those that need none."
            )
        for position, (grad, is_input) in enumerate(zip(grads, self.is_input, strict=False)):
            if grad is not None and not is_input:
                raise RuntimeError(f"Argument {position} of {self.title} is no tensor, so its gradient must be None.")
            if grad is not None and not isinstance(grad, Tensor):
                raise TypeError(f"{self.title}.backward must return tensors or None, not {type(grad).__name__}.")
        grads = [grad for grad, is_input in zip(grads, self.is_input, strict=False) if is_input]
        for position, (grad, edge) in enumerate(zip(grads, self.edges, strict=True)):
            if edge and grad is not None and not broadcasts(edge.shape, grad.shape):
                raise RuntimeError(
                    f"{self.title}.backward returned a gradient of shape {list(grad.shape)} for tensor {position}, "
                    f"whose shape is {list(edge.shape)}."
                )
        return grads

    @property
    def title(self) -> str:
        return self.function.__name__

    def __repr__(self) -> str:
        return f"<{self.title}Backward>"
