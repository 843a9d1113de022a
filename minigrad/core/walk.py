"""Backpropagation: the chain rule, applied to one node after another.

for each node, from the loss back to the leaves:
    take the sum of the gradients that have arrived at it
    if it is a leaf, that is the answer
    if it is an op, run its rules, and send each result along the edge to that input
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad import core
from minigrad.backend import keep_freed_memory
from minigrad.core.graph import Edge, Node
from minigrad.core.mode import mode, recording
from minigrad.core.op import Op
from minigrad.core.rules import Needs

if TYPE_CHECKING:
    from minigrad.core import Tensor

Gradients = dict[Node, dict[int, "Tensor"]]  # what has arrived so far at each output of each node
Wanted = dict[Node, list[tuple[int, "Tensor"]]]  # the outputs whose gradients were asked for, with their tensors


def topological_order(roots: Iterable[Node], oldest: int = 0) -> list[Node]:
    """The nodes behind the roots, each after all that used it. That is simply the youngest first."""
    turn: dict[Node, float] = {node: node.birth for node in roots}
    unexplored = list(turn)
    while unexplored:
        user = unexplored.pop()
        for edge in user.edges:
            if edge is None or (node := edge.node).birth < oldest:
                continue
            if not node.edges:  # a leaf, however old, need wait only for the oldest op that used it
                turn[node] = min(turn.get(node, user.birth), user.birth - 0.5)
            elif node not in turn:
                turn[node] = node.birth
                unexplored.append(node)
    return sorted(turn, key=turn.__getitem__, reverse=True)


@np.errstate(all="ignore")
def backward(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
    deliver: Callable[[Tensor, Tensor], None] | None = None,
) -> None:
    """Send each seed back from its output, and deliver the gradients of the inputs: by default, of all the leaves."""
    keep_freed_memory()
    roots = [_edge_of(output) for output in outputs]
    plan, wanted = _plan([root.node for root in roots], inputs)
    grads: Gradients = {}
    with recording(create_graph):  # rules are written on tensors, so recording them gives higher derivatives
        for root, seed in zip(roots, seeds, strict=True):
            _send(seed, root, grads)
        for node, needs in plan.items():
            arrived = grads.pop(node, None)  # complete, because every node that used this one has had its turn
            if arrived is None:
                continue
            if node.hooks:
                _run_hooks(node, arrived)
            for index, tensor in wanted.get(node, ()):
                if index in arrived:
                    (deliver or _add_to_grad)(tensor, arrived[index])
            if isinstance(node, Op) and True in needs:
                _step_back(node, arrived, needs, grads, retain_graph)


def gradients(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
) -> dict[Tensor, Tensor]:
    """The same walk, but the gradients are returned, and no `.grad` is touched."""
    found: dict[Tensor, Tensor] = {}
    backward(outputs, seeds, inputs, retain_graph, create_graph, deliver=found.__setitem__)
    return found


def _add_to_grad(tensor: Tensor, grad: Tensor) -> None:
    if tensor._grad is None:  # copy: x + y hands one array to both x and y, and each must own its own
        tensor._grad = grad._copy() if mode.grad_enabled else core.wrap(grad._array.copy())
    elif tensor.is_leaf and not mode.grad_enabled:
        tensor._grad += grad
    else:
        tensor._grad = tensor._grad + grad


def _step_back(op: Op, arrived: dict[int, Tensor], needs: Needs, grads: Gradients, retain_graph: bool) -> None:
    """Run the op's rules, for those inputs that the walk will go on to, and send each result on its way."""
    for observer in (observers := mode.observers):
        observer.before_backward(op, arrived)
    input_grads = op._differentiate(arrived, needs)
    for observer in observers:
        observer.after_backward(op, arrived, input_grads)
    if not retain_graph:
        op._free()
    for place, edge in enumerate(op.edges):
        if edge and needs[place] and (grad := input_grads[place]) is not None:
            _send(grad, edge, grads)


def _send(grad: Tensor, edge: Edge, grads: Gradients) -> None:
    """A tensor that was used several times gets the sum of the gradients, and broadcasting is using many times."""
    if grad._array.shape != edge.shape:  # a [3] that was stretched to [2, 3] gets the sum of both rows
        grad = grad.sum_to_size(edge.shape)
    if grad._array.dtype is not edge.dtype:
        grad = grad._copy(edge.dtype)
    arrived = grads.setdefault(edge.node, {})
    if edge.index in arrived:
        earlier = arrived[edge.index]
        grad = earlier + grad if mode.grad_enabled else core.wrap(earlier._array + grad._array)  # the same, quicker
    arrived[edge.index] = grad


def _plan(roots: list[Node], inputs: Sequence[Tensor] | None) -> tuple[dict[Node, Needs], Wanted]:
    """The nodes to visit, in order, each with the inputs to go on to; and the outputs at which to collect gradients."""
    plan: dict[Node, Needs] = {}
    wanted: Wanted = {}
    if inputs is None:
        for node in topological_order(roots):
            plan[node] = node.needs
            for index in node.keepers:
                if (tensor := node.keepers[index]()) is not None and tensor.requires_grad:
                    wanted.setdefault(node, []).append((index, tensor))
        return plan, wanted
    for tensor in dict.fromkeys(inputs):
        edge = _edge_of(tensor)
        wanted.setdefault(edge.node, []).append((edge.index, tensor))
    for node in reversed(topological_order(roots, oldest=min(node.birth for node in wanted))):
        needs = tuple([edge is not None and edge.node in plan for edge in node.edges])
        if True in needs or node in wanted:  # a node is worth a visit only if it leads to an input
            plan[node] = needs
    return dict(reversed(plan.items())), wanted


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
