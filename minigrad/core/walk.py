"""Backpropagation: the chain rule, applied to one node after another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad.backend import keep_freed_memory
from minigrad.core.graph import Edge, Node
from minigrad.core.mode import mode, recording
from minigrad.core.op import Op

if TYPE_CHECKING:
    from minigrad.core import Tensor

Gradients = dict[Node, dict[int, "Tensor"]]  # what has arrived so far at each output of each node


def topological_order(roots: Iterable[Node], oldest: int = 0) -> list[Node]:
    """The nodes behind the roots, each after all that used it. That is simply the youngest first."""
    found = set(roots)
    unexplored = list(found)
    while unexplored:
        for edge in unexplored.pop().edges:
            if edge and edge.node not in found and edge.node.birth >= oldest:
                found.add(edge.node)
                unexplored.append(edge.node)
    return sorted(found, key=lambda node: node.birth, reverse=True)


@np.errstate(all="ignore")
def gradients(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
) -> dict[Tensor, Tensor]:
    """Send each seed back from its output. Return the gradients of the inputs: by default, of all the leaves."""
    keep_freed_memory()
    roots = [_edge_of(output) for output in outputs]
    order, wanted = _plan([root.node for root in roots], inputs)
    visited = set(order)
    grads: Gradients = {}
    found = {}
    with recording(create_graph):  # rules are written on tensors, so recording them gives higher derivatives
        for root, seed in zip(roots, seeds, strict=True):
            _send(seed, root, grads)
        for node in order:
            if node not in grads:
                continue
            arrived = grads.pop(node)  # complete, because every node that used this one has had its turn
            if node.hooks:
                _run_hooks(node, arrived)
            for index, tensor in wanted.get(node, ()):
                if index in arrived:
                    found[tensor] = arrived[index]
            needs = [edge is not None and edge.node in visited for edge in node.edges]
            if isinstance(node, Op) and any(needs):
                for need, edge, grad in zip(needs, node.edges, _differentiate(node, arrived, needs), strict=False):
                    if need and edge and grad is not None:
                        _send(grad, edge, grads)
                if not retain_graph:
                    node._free()
    return found


def backward(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
) -> None:
    """Find the gradients, and add each to its tensor's `.grad`."""
    found = gradients(outputs, seeds, inputs, retain_graph, create_graph)
    with recording(create_graph):
        while found:
            tensor, grad = found.popitem()
            if tensor._grad is None:
                tensor._grad = grad._copy()  # x + y hands one array to both x and y, and each must own its own
            elif create_graph:
                tensor._grad = tensor._grad + grad
            else:
                tensor._grad += grad


def _send(grad: Tensor, edge: Edge, grads: Gradients) -> None:
    """A tensor that was used several times gets the sum of the gradients, and broadcasting is using many times."""
    if grad._array.shape != edge.shape:
        grad = grad.sum_to_size(edge.shape)
    if grad._array.dtype != edge.dtype:
        grad = grad._copy(edge.dtype)
    arrived = grads.setdefault(edge.node, {})
    arrived[edge.index] = arrived[edge.index] + grad if edge.index in arrived else grad


def _plan(
    roots: list[Node], inputs: Sequence[Tensor] | None
) -> tuple[list[Node], dict[Node, list[tuple[int, Tensor]]]]:
    """Which nodes to visit, in order, and at which of their outputs to collect a tensor's gradient."""
    wanted: dict[Node, list[tuple[int, Tensor]]] = {}
    if inputs is None:
        order = topological_order(roots)
        for node in order:
            for index, keeper in node.keepers.items():
                if (tensor := keeper()) is not None and tensor.requires_grad:
                    wanted.setdefault(node, []).append((index, tensor))
        return order, wanted
    for tensor in inputs:
        edge = _edge_of(tensor)
        wanted.setdefault(edge.node, []).append((edge.index, tensor))
    order, useful = topological_order(roots, oldest=min(node.birth for node in wanted)), set(wanted)
    for node in reversed(order):  # a node is worth a visit only if it leads to an input
        if any(edge and edge.node in useful for edge in node.edges):
            useful.add(node)
    return [node for node in order if node in useful], wanted


def _differentiate(op: Op, grads: dict[int, Tensor], needs: list[bool]) -> Sequence[Tensor | None]:
    for observer in mode.observers:
        observer.before_backward(op, grads)
    input_grads = op._differentiate(grads, needs)
    for observer in mode.observers:
        observer.after_backward(op, grads, input_grads)
    return input_grads


def _run_hooks(node: Node, grads: dict[int, Tensor]) -> None:
    for index in grads:
        for hook in list(node.hooks.get(index, {}).values()):
            if (changed := hook(grads[index])) is not None:
                grads[index] = changed


def _edge_of(tensor: Tensor) -> Edge:
    edge = tensor._history()
    if edge is None:
        raise RuntimeError(
            "This tensor does not require grad and does not have a grad_fn, so no gradient flows through it. Make its "
            "inputs with requires_grad=True, and compute it outside no_grad, without detach(), item() or NumPy."
        )
    return edge
