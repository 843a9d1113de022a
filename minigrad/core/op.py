"""An op computes on arrays, and leaves behind a node that knows how to send gradients back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from minigrad import core
from minigrad.backend import Array, quiet
from minigrad.core.graph import Edge, Node, Version, clock, tie_views
from minigrad.core.mode import mode
from minigrad.core.rules import OUT, Needs, Rules, only_arithmetic, rules_of

if TYPE_CHECKING:
    from minigrad.core import Tensor

Saved = tuple[Array, Version, int, Edge | None]  # a value, its write counter, the count when saved, and its history


class Op(Node):
    """A subclass is its mathematics: `forward` on arrays, and a rule `backward_x` on tensors for each input x.

    After `grad`, a rule's parameters name the values that it reads: inputs of `forward`, or `out`. Only those are
    saved. An op whose gradients share work has a single `backward` that returns them all.
    """

    forward: Callable[..., Any]
    makes_views = False  # whether the output may share the first input's memory
    requirement = ""  # what the shapes must satisfy, for the error message
    saved: dict[int, Saved] | None  # None once freed
    pieces: Sequence[tuple[int, ...]] | None = None  # the outputs' shapes, if `forward` returns a list

    # Forward

    @classmethod
    def apply(cls, *inputs: Tensor, **options: Any) -> Any:
        """Run the op on tensors. The options, such as an axis, become its attributes."""
        op, observers = cls(), mode.observers
        if options:
            op.__dict__ = options
        for observer in observers:
            observer.before_forward(op, inputs)
        result = op._compute(inputs)
        if several := type(result) is list:
            outputs, op.pieces = tuple(map(core.wrap, result)), [array.shape for array in result]
        else:
            outputs = (core.wrap(result),)
        if cls.makes_views:
            tie_views(inputs[0], outputs, writable=not several)
        if mode.grad_enabled:
            op._record(inputs, outputs)
        for observer in observers:
            observer.after_forward(op, inputs, outputs)
        return outputs if several else outputs[0]

    def _compute(self, inputs: Sequence[Tensor]) -> Any:
        arrays, library = [], type(inputs[0]._array)
        for x in inputs:
            if type(x._array) is not library:
                devices = f"{inputs[0].device} and {x.device}"
                raise RuntimeError(f"{self.title} got tensors on {devices}. Move them to one device with .to(device).")
            arrays.append(x._array)
        try:
            return quiet().run(self.forward, *arrays)
        except ValueError as error:
            shapes = " and ".join(str(list(array.shape)) for array in arrays)
            raise RuntimeError(f"{self.title} cannot work on shapes {shapes}: {self.requirement or error}") from None

    def _record(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Become a node, if any input needs a gradient, and keep the values that its rule will read."""
        edges, needs = [], []
        for x in inputs:
            edges.append(edge := x._history())
            needs.append(edge is not None)
        if True not in needs:
            return
        self.birth, self.edges, self.needs = next(clock), edges, tuple(needs)
        for index, out in enumerate(outputs):
            if (dtype := out._array.dtype).kind == "f":
                out._edge = Edge(self, index, out._array.shape, dtype)
        self.saved = saved = {}
        for place in self._places_to_save(self.needs):  # the output's edge leads back here, and would make a cycle
            saved[place] = to_save(outputs[0], None) if place == OUT else to_save(inputs[place], edges[place])

    @classmethod
    @functools.cache
    def _rules(cls, needs: Needs) -> Rules:
        return rules_of(cls, needs)

    @classmethod
    @functools.cache
    def _places_to_save(cls, needs: Needs) -> set[int]:
        return {place for _, reads in cls._rules(needs).values() for place in reads}

    # Backward

    def _differentiate(self, grads: Mapping[int, Tensor], needs: Needs) -> Sequence[Tensor | None]:
        """From the gradients of the outputs, by index, to those of the inputs that need one."""
        grad: Any = grads[0] if self.pieces is None else _with_zeros(grads, self.pieces)
        bare = self.pieces is None and not mode.grad_enabled
        results: list[Tensor | None] = [None] * len(needs)
        for place, (name, reads) in self._rules(needs).items():
            rule = getattr(self, name)
            if name == "backward":
                return rule(grad, *map(self._restore, reads))
            if bare and only_arithmetic(rule):  # a short cut: arrays are much quicker, and nothing is being recorded
                result = rule(grad._array, *self._saved_arrays(reads))
                results[place] = grad if result is grad._array else core.wrap(result)
            else:
                results[place] = rule(grad, *map(self._restore, reads))
        return results

    def _restore(self, place: int) -> Tensor:
        [array] = self._saved_arrays([place])
        _, version, _, edge = self._require_saved()[place]
        tensor = core.wrap(array, version)
        if mode.grad_enabled:  # this backward pass is itself being recorded
            tensor._edge = Edge(self, 0, array.shape, array.dtype) if place == OUT else edge
        return tensor

    def _saved_arrays(self, places: Sequence[int]) -> list[Array]:
        arrays = []
        for place in places:
            array, version, writes, _ = self._require_saved()[place]
            if version.writes != writes:
                raise RuntimeError(
                    f"The gradient of {self.title} needs its {'output' if place == OUT else f'input {place}'}, of "
                    f"shape {list(array.shape)}, which has since been modified by an inplace operation. Write "
                    "`x = x + y` for `x += y`, change a clone(), or call backward() before the optimiser's step."
                )
            arrays.append(array)
        return arrays

    def _require_saved(self) -> dict[int, Saved]:
        if self.saved is None:
            raise RuntimeError(
                f"Trying to go backward through {self.title} a second time, but the first pass freed its saved values. "
                "Give that pass retain_graph=True, or detach() the tensors that you carry from one step to the next."
            )
        return self.saved

    def _free(self) -> None:
        if self.saved:  # a node that saved nothing can run again
            self.saved = None

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of the first input, for its rule. Shapes need no saving."""
        assert self.edges[0] is not None
        return self.edges[0].shape

    @property
    def title(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<{self.title}Backward0>"


def to_save(tensor: Tensor, edge: Edge | None) -> Saved:
    array, version = tensor._array, tensor._version
    if version.lent or array.dtype.kind == "i":  # NumPy's writes go uncounted: copy what it holds, and all indices
        array = array.copy()
    return array, version, version.writes, edge


def _with_zeros(grads: Mapping[int, Tensor], shapes: Sequence[tuple[int, ...]]) -> list[Tensor]:
    """A gradient for each of several outputs, though some were never used."""
    like = next(iter(grads.values()))
    return [grads[index] if index in grads else like.new_zeros(shape) for index, shape in enumerate(shapes)]
