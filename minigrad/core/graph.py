"""The record of a computation. Edges point back, from results to inputs, so there are no reference cycles."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from minigrad.core.mode import mode

if TYPE_CHECKING:
    from minigrad.core import Tensor

clock = itertools.count()


class Node:
    """A step of the computation. A bare Node stands for a leaf: a tensor that was given, not computed."""

    birth: int  # a tick of the clock; a node is always younger than its inputs
    edges: Sequence[Edge | None] = ()  # where each input came from; None if it needs no gradient
    needs: tuple[bool, ...] = ()  # whether each input has an edge
    keepers: Mapping[int, weakref.ref[Tensor]] = {}  # by output: the tensor whose `.grad` wants its gradient
    hooks: Mapping[int, dict[object, Callable[[Tensor], Tensor | None]]] = {}  # by output: who may change it

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """The edges, as PyTorch shows them."""
        return tuple((edge.node, edge.index) if edge else (None, 0) for edge in self.edges)

    def __repr__(self) -> str:
        return "<AccumulateGrad>"


@dataclass(slots=True, eq=False)
class Edge:
    """Where a tensor's gradient must go, and in what form: to this output of this node."""

    node: Node
    index: int
    shape: tuple[int, ...]
    dtype: np.dtype


class Version:
    """Counts the writes to a block of memory. All the tensors that look at that block share one."""

    writes = 0
    lent = False  # NumPy holds the block too, and could write to it uncounted


@dataclass(slots=True, eq=False)
class View:
    """Ties a tensor to the one whose memory it shares, so that a write to either reaches both histories."""

    base: Tensor
    base_edge: Edge | None  # the base's history when the view's own was last brought up to date
    writable: bool  # as in PyTorch, False for the pieces of a split, and for a view of a tracked base under no_grad


def leaf_node(tensor: Tensor) -> Node:
    node = Node()
    node.birth, node.keepers = next(clock), {0: weakref.ref(tensor)}
    return node


def tie_views(source: Tensor, outputs: Sequence[Tensor], writable: bool) -> None:
    """Those outputs that share the source's memory also share its write counter, and its base."""
    base = source._view.base if source._view else source
    if (source._view and not source._view.writable) or (base._edge and not mode.grad_enabled):
        writable = False
    for out in outputs:
        if np.may_share_memory(out._array, source._array) or not out._array.size:  # an empty view has no memory
            out._version, out._view = source._version, View(base, base._edge, writable)
