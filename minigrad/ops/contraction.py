"""einsum, as diagonals, sums and batched matrix products. It needs no gradient of its own."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from minigrad._refusals import public, refuse
from minigrad.ops.promotion import promote

if TYPE_CHECKING:
    from minigrad.core import Tensor

_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"


@public
def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply the operands with equal letters lined up, and sum over the letters that the output leaves out."""
    if not isinstance(equation, str):
        refuse("einsum's sublist format", "Write the equation as a string, such as 'ij,jk->ik'.")
    tensors = promote(*(operands[0] if len(operands) == 1 and isinstance(operands[0], list | tuple) else operands))
    terms, output = _parse(equation.replace(" ", ""), [x.ndim for x in tensors])
    result, labels = _diagonals(tensors[0], terms[0])
    for position in range(1, len(tensors)):
        still_needed = output + "".join(terms[position + 1 :])
        result, labels = _contract(result, labels, *_diagonals(tensors[position], terms[position]), still_needed)
    result, labels = _sum_out(result, labels, output)
    return result.permute([labels.index(label) for label in output])


def _parse(equation: str, ndims: list[int]) -> tuple[list[str], str]:
    """A label for each axis of each operand and of the output. The axes under `...` get labels of their own."""
    inputs, arrow, output = equation.partition("->")
    terms = inputs.split(",")
    if not all(re.fullmatch(_TERM, term) for term in [*terms, output]) or len(terms) != len(ndims):
        raise RuntimeError(f"{equation!r} is not an einsum equation for {len(ndims)} operands, like 'ij,jk->ik'.")
    hidden = [ndim - len(term.replace("...", "")) for term, ndim in zip(terms, ndims, strict=True)]
    if any(count < 0 or (count and "..." not in term) for term, count in zip(terms, hidden, strict=True)):
        raise RuntimeError(f"{equation!r} does not give one letter to each axis of operands with {ndims} dimensions.")
    batch = "".join(chr(ord("α") + axis) for axis in range(max(hidden)))
    if not arrow:
        output = "..." + "".join(sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1))
    terms = [term.replace("...", batch[len(batch) - count :]) for term, count in zip(terms, hidden, strict=True)]
    output = output.replace("...", batch)
    if len(set(output)) < len(output) or not set(output) <= set("".join(terms)):
        raise RuntimeError(f"Each letter in the output of {equation!r} must stand there once, and in some input.")
    return terms, output


def _diagonals(x: Tensor, labels: str) -> tuple[Tensor, str]:
    """A label that stands twice in one operand takes the diagonal."""
    for label in labels:
        if labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second]:
                raise RuntimeError(f"einsum's {label!r} names two axes of unequal size in shape {list(x.shape)}.")
            x, labels = x.diagonal(0, first, second), labels.replace(label, "", 2) + label
    return x, labels


def _sum_out(x: Tensor, labels: str, needed: str) -> tuple[Tensor, str]:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.sum(axes, dtype=x.dtype) if axes else x, "".join(label for label in labels if label in needed)


def _contract(x: Tensor, x_labels: str, y: Tensor, y_labels: str, needed: str) -> tuple[Tensor, str]:
    """[batch, rows, inner] @ [batch, inner, columns], where each of the four is a group of labels."""
    x, x_labels = _sum_out(x, x_labels, needed + y_labels)
    y, y_labels = _sum_out(y, y_labels, needed + x_labels)
    size = dict(zip(x_labels, x.shape, strict=True))
    for label, length in zip(y_labels, y.shape, strict=True):
        if size.get(label, 1) == 1:
            size[label] = length
        elif length not in (1, size[label]):
            raise RuntimeError(f"einsum's {label!r} has size {size[label]} in one operand and {length} in another.")
    batch = [label for label in x_labels if label in y_labels and label in needed]
    inner = [label for label in x_labels if label in y_labels and label not in needed]
    rows = [label for label in x_labels if label not in y_labels]
    columns = [label for label in y_labels if label not in x_labels]

    def grouped(z: Tensor, labels: str, *groups: list[str]) -> Tensor:
        z = z.expand([size[label] for label in labels])
        z = z.permute([labels.index(label) for group in groups for label in group])
        return z.reshape([math.prod(size[label] for label in group) for group in groups])

    stack = [batch] if batch else []  # with no batch, one flat product
    product = grouped(x, x_labels, *stack, rows, inner) @ grouped(y, y_labels, *stack, inner, columns)
    return product.reshape([size[label] for label in batch + rows + columns]), "".join(batch + rows + columns)
