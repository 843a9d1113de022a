"""A fused op does the work of many primitives as one node, with a gradient derived by hand."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad import core
from minigrad.backend import Array, kernels
from minigrad.core.mode import mode
from minigrad.core.op import Op
from minigrad.core.rules import Needs

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Fused(Op):
    """`definition` says what the op means, in primitives; `forward` and the backward rules say it fast, on arrays.

    A rule may read what `forward` left in `self.kept`, but writes to nothing that the op did not make. Arrays carry
    no history, so higher derivatives use the definition.
    """

    definition: Callable[..., Tensor]
    kept: Any = None

    @classmethod
    def for_input(cls, x: Tensor) -> type[Fused]:
        """This op, or on a GPU its subclass that runs a CUDA kernel, if those are switched on."""
        if not kernels.suit(x._array):
            return cls
        from minigrad.ops.fused.on_gpu import WITH_KERNEL

        return WITH_KERNEL.get(cls, cls)

    @classmethod
    @functools.cache
    def _places_to_save(cls, needs: Needs) -> set[int]:
        return super()._places_to_save(needs) | set(range(len(needs)))  # the definition reads every input

    def _differentiate(self, grads: Mapping[int, Tensor], needs: Needs) -> Sequence[Tensor | None]:
        if mode.grad_enabled:
            return self._differentiate_definition(grads[0], needs)
        self._require_saved()
        results = self._run_rules(grads[0]._array, needs)[: len(needs)]  # an optional input may have been left out
        return [None if x is None else core.wrap(x) for x in results]

    def _run_rules(self, grad: Array, needs: Needs) -> Sequence[Array]:
        results = [None] * len(needs)
        for place, (name, reads) in self._rules(needs).items():
            result = getattr(self, name)(grad, *self._saved_arrays(reads))
            if name == "backward":
                return result
            results[place] = result
        return results

    def _differentiate_definition(self, grad: Tensor, needs: Needs) -> Sequence[Tensor | None]:
        inputs = [self._restore(place)[...] for place in range(len(needs))]  # fresh views: f(x, x) has two roles for x
        wanted = [x for x, need in zip(inputs, needs, strict=True) if need]
        found = core.gradients([self.definition(*inputs)], [grad], wanted, retain_graph=True, create_graph=True)
        return [found.get(x) for x in inputs]

    def _free(self) -> None:
        self.saved = self.kept = None


def rows(x: Array) -> Array:
    """[..., width] as [rows, width]. One tall matrix product is much faster than a batch of short ones."""
    return x if x.ndim == 2 else x.reshape(-1 if x.size else math.prod(x.shape[:-1]), x.shape[-1])


def blank(like: Array, shape: tuple[int, ...] | None = None) -> Array:
    """A contiguous array for a result, whose blocks several threads may fill."""
    return np.empty_like(like, order="C", shape=shape)
