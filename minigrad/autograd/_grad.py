"""Two ways to ask for gradients: have them returned, or have them added to `.grad`."""

from collections.abc import Sequence
from typing import Any

from minigrad import core
from minigrad._refusals import public
from minigrad.core import Tensor
from minigrad.ops.gradients import as_inputs, seed_for

Tensors = Tensor | Sequence[Tensor]
Seeds = Tensor | Sequence[Tensor | None] | None


def _seeded(outputs: Tensors, given: Seeds) -> tuple[Sequence[Tensor], list[Tensor]]:
    outputs = [outputs] if isinstance(outputs, Tensor) else list(outputs)
    seeds = [None] * len(outputs) if given is None else [given] if isinstance(given, Tensor) else list(given)
    if len(seeds) != len(outputs):
        raise RuntimeError(f"There are {len(outputs)} outputs but {len(seeds)} gradients. Give one for each.")
    return outputs, list(map(seed_for, outputs, seeds))


@public
def backward(
    tensors: Tensors,
    grad_tensors: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """`Tensor.backward`, from several outputs at once."""
    retain_graph = create_graph if retain_graph is None else retain_graph
    core.backward(
        *_seeded(tensors, grad_tensors), None if inputs is None else as_inputs(inputs), retain_graph, create_graph
    )


@public
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool | None = None,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of the outputs with respect to each input. No tensor's `.grad` is touched."""
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True gives zeros for unused inputs, so allow_unused cannot be False.")
    inputs, retain_graph = as_inputs(inputs), create_graph if retain_graph is None else retain_graph
    found = core.gradients(*_seeded(outputs, grad_outputs), inputs, retain_graph, create_graph)
    for position, x in enumerate(inputs):
        if x not in found and materialize_grads:
            found[x] = x.new_zeros(x.shape, requires_grad=create_graph)
        elif x not in found and not allow_unused:
            raise RuntimeError(
                f"Input {position} appears to not have been used in the graph, so it has no gradient. If that is "
                "expected, pass allow_unused=True."
            )
    return tuple(found.get(x) for x in inputs)
