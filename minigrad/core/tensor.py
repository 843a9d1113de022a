"""A tensor is an array that remembers where it came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from numpy import asarray, generic, ndarray

from minigrad import ops
from minigrad._refusals import public
from minigrad.backend import Array
from minigrad.core import walk
from minigrad.core.graph import Edge, Node, Version, View, leaf_node
from minigrad.core.op import Op
from minigrad.ops.methods import Methods


class Tensor(Methods):
    """An n-dimensional array with PyTorch's interface. Make one with `minigrad.tensor(data, requires_grad=True)`."""

    _array: Array
    _version: Version  # counts the writes to the array
    _edge: Edge | None  # its history, if it needs a gradient
    _view: View | None  # set if the array is part of another tensor's; skip views on a first reading
    _leaf: Node | None = None  # a leaf's node, which outlasts switching requires_grad off and on
    _grad: Tensor | None = None

    @public
    def __init__(self, *data: Any) -> None:
        source = ops.creation.from_data_or_sizes(data)
        self._array, self._version, self._edge, self._view = source._array, source._version, None, None

    @public
    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add d(self)/d(leaf) to the `.grad` of every leaf that this tensor was computed from."""
        retain_graph = create_graph if retain_graph is None else retain_graph
        inputs = None if inputs is None else ops.gradients.as_inputs(inputs)
        walk.backward([self], [ops.gradients.seed_for(self, gradient)], inputs, retain_graph, create_graph)

    def _history(self) -> Edge | None:
        if self._view and self._view.base_edge is not self._view.base._edge:
            ops.inplace.catch_up(self)  # the tensor that this is a view of has been written to
        return self._edge

    @property
    def grad_fn(self) -> Op | None:
        """The op that computed this tensor, or None for a leaf."""
        edge = self._history()
        return edge.node if edge and isinstance(edge.node, Op) else None

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    @property
    def requires_grad(self) -> bool:
        return self._history() is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not self.is_leaf:
            if not wanted:
                raise RuntimeError("Only a leaf's requires_grad can be changed. For a computed tensor, use detach().")
        elif not wanted:
            self._edge = None
        elif self._array.dtype.kind != "f":
            raise RuntimeError(f"Only floating-point tensors can require gradients, not {self.dtype}. Use .float().")
        else:
            self._leaf, self._view = self._leaf or leaf_node(self), None
            self._edge = Edge(self._leaf, 0, self._array.shape, self._array.dtype)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    @property
    def grad(self) -> Tensor | None:
        """The gradients that backward() has added up. Only leaves get one, unless asked, as by retain_grad()."""
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        self._grad = None if grad is None else ops.gradients.matching(self, grad, "A tensor's .grad")

    def detach(self) -> Tensor:
        """The same memory without the history. Writes to it are still counted."""
        return wrap(self._array, self._version)

    @property
    def data(self) -> Tensor:
        """The same memory without the history or, as in PyTorch, the protection. Prefer detach()."""
        return wrap(self._array)

    @data.setter
    def data(self, source: Tensor) -> None:
        ops.inplace.replace_memory(self, source)


def wrap(array: Array, version: Version | None = None) -> Tensor:
    """A tensor around an array, with no copy and no history."""
    if type(array) is not ndarray and isinstance(array, generic):  # NumPy turns 0-d arrays into scalars
        array = asarray(array)
    tensor = object.__new__(Tensor)
    tensor._array, tensor._version = array, version or Version()
    tensor._edge = tensor._view = None
    return tensor
