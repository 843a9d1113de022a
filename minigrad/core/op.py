"""An op computes on arrays, and leaves behind a node that knows how to send gradients back."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from minigrad import core
from minigrad.backend import Array, quiet
from minigrad.core.graph import Edge, Node, Version, clock, tie_views
from minigrad.core.mode import mode

if TYPE_CHECKING:
    from minigrad.core import Tensor

OUT = -1  # the place of the output among an op's values, after the inputs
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
        if not any(needs):
            return
        self.birth, self.edges, self.saved = next(clock), edges, {}
        for index, out in enumerate(outputs):
            if out._array.dtype.kind == "f":
                out._edge = Edge(self, index, out._array.shape, out._array.dtype)
        for place in self._places_to_save(tuple(needs)):
            self._save(place, outputs[0] if place == OUT else inputs[place])

    def _save(self, place: int, tensor: Tensor) -> None:
        array, version = tensor._array, tensor._version
        if version.lent or array.dtype.kind == "i":  # NumPy's writes go uncounted: copy what it holds, and all indices
            array = array.copy()
        edge = None if place == OUT else tensor._edge  # the output's edge leads back here, and would make a cycle
        self._require_saved()[place] = array, version, version.writes, edge

    # Backward

    def _differentiate(self, grads: Mapping[int, Tensor], needs: Sequence[bool]) -> Sequence[Tensor | None]:
        """From the gradients of the outputs, by index, to those of the inputs that need one."""
        if self.pieces is None:
            return self._run_rules(grads[0], needs)
        like = next(iter(grads.values()))
        pieces = [grads[i] if i in grads else like.new_zeros(shape) for i, shape in enumerate(self.pieces)]
        return self._run_rules(pieces, needs)

    def _run_rules(self, grad: Any, needs: Sequence[bool]) -> Sequence[Any]:
        results = []
        for place, (name, reads) in enumerate(self._rules(len(needs))):
            if name == "backward":
                return self._run_rule(grad, name, reads)
            results.append(self._run_rule(grad, name, reads) if needs[place] else None)
        return results

    def _run_rule(self, grad: Any, name: str, reads: list[int]) -> Any:
        rule = getattr(self, name)
        calls = rule.__code__.co_names or rule.__code__.co_freevars  # what it names besides its parameters
        if calls or mode.grad_enabled or self.pieces or name == "backward":
            return rule(grad, *map(self._restore, reads))
        # A short cut: a rule that calls nothing is only arithmetic, which is much quicker on the bare arrays.
        result = rule(grad._array, *map(self._saved_array, reads))
        return grad if result is grad._array else core.wrap(result)

    def _restore(self, place: int) -> Tensor:
        array = self._saved_array(place)
        _, version, _, edge = self._require_saved()[place]
        tensor = core.wrap(array, version)
        if mode.grad_enabled:  # this backward pass is itself being recorded
            tensor._edge = Edge(self, 0, array.shape, array.dtype) if place == OUT else edge
        return tensor

    def _saved_array(self, place: int) -> Array:
        array, version, writes, _ = self._require_saved()[place]
        if version.writes != writes:
            raise RuntimeError(
                f"The gradient of {self.title} needs its {'output' if place == OUT else f'input {place}'}, of shape "
                f"{list(array.shape)}, which has since been modified by an inplace operation. Write `x = x + y` for "
                "`x += y`, change a clone(), or call backward() before the optimiser's step."
            )
        return array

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

    # Reading the subclass's signatures, once

    @classmethod
    @functools.cache
    def _places_to_save(cls, needs: tuple[bool, ...]) -> set[int]:
        rules = zip(needs, cls._rules(len(needs)), strict=True)
        return {place for need, (_, reads) in rules if need for place in reads}

    @classmethod
    @functools.cache
    def _rules(cls, count: int) -> list[tuple[str, list[int]]]:
        """For each of `count` inputs: the name of its rule, and the places of the values that the rule reads.

        Mul has forward(x, y), backward_x(grad, y) and backward_y(grad, x): [("backward_x", [1]), ("backward_y", [0])].
        """
        _self, *names = inspect.signature(cls.forward).parameters
        names = (names + names[-1:] * count)[:count]  # *indices names all the remaining inputs
        places = [*enumerate(names), (OUT, "out")]
        rules = {}
        for name in set(names):
            rule = "backward" if hasattr(cls, "backward") else f"backward_{name}"
            wanted: list[str] = []  # an input that cannot have a gradient, such as a mask, has no rule
            if hasattr(cls, rule):
                _self, _grad, *wanted = inspect.signature(getattr(cls, rule)).parameters
            rules[name] = rule, [place for word in wanted for place, each in places if each == word]
        return [rules[name] for name in names]
