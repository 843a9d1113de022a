"""From two Jacobians that differ to the mistake that was made.

Each common mistake leaves its own pattern. A detective below looks for one pattern, and returns the likely cause if
it explains every entry. They are asked in turn, the most specific first.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from minigrad.check._jacobian import Comparison
from minigrad.check._subject import Subject


@dataclass(frozen=True)
class Evidence:
    comparison: Comparison

    @property
    def subject(self) -> Subject:
        return self.comparison.subject

    def fits(self, claimed: np.ndarray, rows: slice = slice(None), slack: float = 1.0) -> bool:
        """Whether this table would have been right."""
        error = abs(claimed - self.comparison.measured[rows])
        return bool((error <= slack * self.comparison.tolerance[rows]).all())

    @property
    def jacobian(self) -> slice:
        """The rows of the comparison that are rows of the Jacobian; the rest are whole gradients."""
        return slice(len(self.comparison.upstreams.rows))

    @property
    def gradients(self) -> slice:
        return slice(self.jacobian.stop, None)

    @property
    def complete(self) -> bool:
        whole = len(self.subject.output), int(np.prod(self.comparison.input.shape))
        return self.comparison.claimed[self.jacobian].shape == whole

    @property
    def claims_zero(self) -> np.ndarray:
        return abs(self.comparison.claimed) <= 1e-9 * abs(self.comparison.measured)

    @property
    def is_zero(self) -> np.ndarray:
        return abs(self.comparison.measured) + 2 * self.comparison.gap <= self.comparison.tolerance


def diagnose(comparison: Comparison) -> tuple[str, str]:
    """The name of the fault, and its likely cause."""
    evidence = Evidence(comparison)
    for fault, detective in DETECTIVES:
        if cause := detective(evidence):
            return fault, cause
    return "other", _wrong_formula(evidence)


def _nonfinite(evidence: Evidence) -> str | None:
    return None if np.isfinite(evidence.comparison.claimed).all() else NONFINITE


def _upstream_ignored(evidence: Evidence) -> str | None:
    subject, comparison = evidence.subject, evidence.comparison
    from_nothing = subject.backward(subject.point, np.zeros_like(subject.output))[comparison.columns]
    if (abs(from_nothing) > 0).any():
        return (
            "There is a gradient even when the incoming gradient is zero. The chain rule multiplies every term by "
            "the incoming gradient: was that left out? It goes unnoticed as long as that gradient is all ones."
        )
    return None


def _negated(evidence: Evidence) -> str | None:
    if evidence.fits(-evidence.comparison.claimed):
        return "Every entry has the right size and the wrong sign: a lost minus, or a subtraction the wrong way round?"
    return None


def _factor(evidence: Evidence) -> float | None:
    """The number that all entries are off by, if there is one: a least-squares fit, trusting exact entries most."""
    comparison = evidence.comparison
    clear = ~evidence.is_zero
    claimed, measured = (
        table[clear] / comparison.tolerance[clear] for table in (comparison.claimed, comparison.measured)
    )
    factor = float(claimed @ measured / (measured @ measured))
    return factor if factor and abs(factor - 1) > 1e-4 and evidence.fits(comparison.claimed / factor) else None


def _scaled(evidence: Evidence) -> str | None:
    factor = _factor(evidence)
    if factor is None or factor < 0:
        return None
    times, too = (factor, "large") if factor > 1 else (1 / factor, "small")
    finding = f"Every entry is {times:.5g} times too {too}"
    for size, meaning in _sizes(evidence):
        if size > 1 and np.isclose(times, size, rtol=1e-4):
            guess = "a missing mean?" if factor > 1 else "a mean where there should be a sum?"
            return f"{finding}, and {size} is {meaning}: {guess}" + " Or the 2 from a square?" * (size == 2)
    for size, meaning in _sizes(evidence):
        if size > 1 and np.isclose(times, size**0.5, rtol=1e-4):
            return f"{finding}, which is √{size}, and {size} is {meaning}: is a 1/√{size} missing, or applied twice?"
    return f"{finding}: is a constant factor of the forward pass missing, or applied twice?"


def _sizes(evidence: Evidence) -> Iterator[tuple[int, str]]:
    """The numbers that a mean might divide by."""
    for each in (evidence.comparison.input, *evidence.subject.inputs):
        for axis, size in enumerate(each.shape):
            batch = axis == 0 and len(each.shape) > 1 and each is evidence.subject.inputs[0]
            yield size, "the batch size" if batch else f"the length of axis {axis} of {each.name}"
        yield int(np.prod(each.shape)), f"the number of elements in {each.name}"
    for indices in evidence.subject.indices:
        yield indices.size, "the number of indices or labels"


def _axes_swapped(evidence: Evidence) -> str | None:
    """The Jacobian is a tensor with the output's axes and then the input's. Is it right but for their order?"""
    if not evidence.comparison.wrong[evidence.jacobian].any():
        return None
    if not evidence.complete:
        return _mirror_image(evidence)
    claimed = evidence.comparison.claimed[evidence.jacobian]
    outer, inner = evidence.subject.output_shape, evidence.comparison.input.shape
    if claimed.shape == claimed.T.shape and evidence.fits(claimed.T, evidence.jacobian):
        return "The Jacobian is applied the wrong way round: backward needs its transpose, as in grad @ w.T."
    for shape in (outer + inner, outer + inner[::-1], outer[::-1] + inner):
        tensor = claimed.reshape([size for size in shape if size > 1])
        for order in permutations(range(tensor.ndim)) if tensor.ndim <= 6 else ():
            if evidence.fits(tensor.transpose(order).reshape(claimed.shape), evidence.jacobian):
                return TRANSPOSED
    return None


def _mirror_image(evidence: Evidence) -> str | None:
    """With only some columns measured, we can still ask whether the gradient's transpose fits them."""
    subject, comparison = evidence.subject, evidence.comparison
    shape, span = comparison.input.shape, comparison.input.span
    if len(shape) < 2:
        return None
    gradient = subject.backward(subject.point, comparison.upstreams.dense[-1])[span]
    mirrored = gradient.reshape(*shape[:-2], shape[-1], shape[-2]).mT.ravel()
    return TRANSPOSED if evidence.fits(mirrored[comparison.columns - span.start], slice(-1, None)) else None


def _matrix_not_transposed(evidence: Evidence) -> str | None:
    """If the last step was d @ W where d @ Wᵀ was meant, undo the one and do the other. Likewise from the left."""
    shape = evidence.comparison.input.shape
    if not evidence.complete:
        return None
    claimed = evidence.comparison.claimed.reshape(-1, *shape)
    for each in evidence.subject.inputs:
        if len(each.shape) != 2 or each.shape[0] != each.shape[1]:
            continue
        w = np.nan_to_num(evidence.subject.point[each.span].reshape(each.shape))
        for used in (w, w.T):
            for axis in (axis for axis in range(1, claimed.ndim) if claimed.shape[axis] == len(w)):
                repaired = (claimed.swapaxes(axis, -1) @ np.linalg.pinv(used) @ used.T).swapaxes(axis, -1)
                if evidence.fits(repaired.reshape(len(claimed), -1), slack=2):
                    return f"It would be right if it multiplied by the transpose of {each.name}: a missing .T?"
    return None


def _elementwise(evidence: Evidence) -> str | None:
    comparison = evidence.comparison
    if len(evidence.subject.output) != np.prod(comparison.input.shape):
        return None
    off_diagonal = comparison.upstreams.rows[:, None] != comparison.columns - comparison.input.span.start
    claims_zero, is_zero = evidence.claims_zero[evidence.jacobian], evidence.is_zero[evidence.jacobian]
    if claims_zero[off_diagonal].all() and not is_zero[off_diagonal].all() and not claims_zero.all():
        return (
            "Only the diagonal of the Jacobian is there, as if each output depended on one element. This function "
            "mixes elements: was a sum, mean or norm in it treated as a constant?"
        )
    return None


def _missing(evidence: Evidence) -> str | None:
    wrong, claims_zero = evidence.comparison.wrong[evidence.gradients], evidence.claims_zero[evidence.gradients]
    if not wrong.any() or not claims_zero[wrong].all():
        return None
    if not evidence.comparison.claimed.any():
        return "The gradient is zero although the output depends on this input: was it detached, or forgotten?"
    return "Some entries are zero that should not be, and the rest are right: a forgotten branch, or a short loop?"


def _leak(evidence: Evidence) -> str | None:
    wrong = evidence.comparison.wrong[evidence.gradients]
    if wrong.any() and evidence.is_zero[evidence.gradients][wrong].all():
        return (
            "Elements that have no effect on the output are given a gradient, and the rest are right: is a mask, "
            "clip or padding of the forward pass missing from backward?"
        )
    return None


def _contributions_dropped(evidence: Evidence) -> str | None:
    """Several outputs use an element, and it hears from only one of them (so from half at most)."""
    wrong, claims_zero = evidence.comparison.wrong[evidence.jacobian], evidence.claims_zero[evidence.jacobian]
    kept = ~claims_zero[:, wrong.any(axis=0)] & ~evidence.is_zero[evidence.jacobian][:, wrong.any(axis=0)]
    if wrong.any() and claims_zero[wrong].all() and kept.sum() <= wrong.sum():
        return f"An element that several outputs use gets the gradient of only one of them. {ACCUMULATE}"
    return None


def _repeated_indices(evidence: Evidence) -> str | None:
    comparison = evidence.comparison
    if not comparison.input.shape:
        return None
    positions = comparison.columns[comparison.wrong.any(axis=0)] - comparison.input.span.start
    for indices in evidence.subject.indices:
        values, counts = np.unique(indices, return_counts=True)
        for size, coordinates in zip(
            comparison.input.shape, np.unravel_index(positions, comparison.input.shape), strict=True
        ):
            if np.isin(coordinates, values[counts > 1]).all() and len(set(coordinates)) < size:
                return f"It is wrong only where an index is repeated, as {coordinates[0]} is. {ACCUMULATE}"
    return None


def _later_uses_lost(evidence: Evidence) -> str | None:
    """An input is used at every step of a loop, or by a skip connection too, and only one of its uses counts."""
    if not evidence.complete:
        return None
    claimed = evidence.comparison.claimed[evidence.jacobian]
    if claimed.shape == claimed.T.shape and evidence.fits(claimed + np.eye(len(claimed)), evidence.jacobian):
        return f"The incoming gradient itself is missing from it, as if a skip connection were lost. {ACCUMULATE}"
    shape = evidence.subject.output_shape
    wrong = evidence.comparison.wrong[evidence.jacobian].reshape(*shape, -1)
    used = ~evidence.is_zero[evidence.jacobian].reshape(*shape, -1)
    for axis in range(len(shape)):
        others = tuple(other for other in range(len(shape)) if other != axis)
        wrong_at = np.asarray(wrong.any(axis=others))  # [positions along the axis, columns]
        if shape[axis] > 1 and used.any(axis=others).all() and not wrong_at[0].any() and wrong_at[1:].all():
            return f"It is right for the first output along axis {axis}, and wrong once it is used again. {ACCUMULATE}"
    return None


def _outer_products_lost(evidence: Evidence) -> str | None:
    """A weight's gradient is a sum with an outer product for each use, so losing uses lowers its rank."""
    comparison = evidence.comparison
    if not evidence.complete or len(comparison.input.shape) != 2:
        return None
    noise = float(np.linalg.norm(comparison.tolerance[-1]))
    gradients = (table[-1].reshape(comparison.input.shape) for table in (comparison.claimed, comparison.measured))
    claimed, measured = (np.linalg.matrix_rank(np.nan_to_num(gradient), tol=noise) for gradient in gradients)
    if 0 < claimed < measured:
        return f"It has rank {claimed} rather than {measured}, as if only some uses of it counted. {ACCUMULATE}"
    return None


def _upstream_flattened(evidence: Evidence) -> str | None:
    """Every output sends back the same gradient, as with grad.mean() for grad, and the total is right."""
    claimed, measured = evidence.comparison.claimed[evidence.jacobian], evidence.comparison.measured[evidence.jacobian]
    if not evidence.complete or len(claimed) < 2 or np.linalg.matrix_rank(claimed) != 1:
        return None
    if (abs((claimed - measured).sum(axis=0)) <= evidence.comparison.tolerance[evidence.jacobian].sum(axis=0)).all():
        return "It is right only if the incoming gradient is the same everywhere: was that reduced to one number?"
    return None


def _wrong_formula(evidence: Evidence) -> str:
    comparison = evidence.comparison
    if factor := _factor(evidence):
        return f"Every entry is {factor:.5g} times what it should be: both the sign and a constant factor are wrong."
    if not comparison.wrong[evidence.jacobian].any() and evidence.complete:
        return "It is right for one output at a time, but not for a mixed incoming gradient. It must be linear in that."
    if evidence.claims_zero[evidence.jacobian][comparison.wrong[evidence.jacobian]].all():
        return "Some outputs send nothing back, and the rest are right: is a term or a branch missing?"
    if evidence.fits(comparison.claimed, slack=0.05 * np.nanmax(abs(comparison.measured) / comparison.tolerance)):
        return "It is close, but not right: was a small term, such as an epsilon, left out, or a constant mistyped?"
    return "No simple pattern explains it, so look for a wrong formula or a missing term."


NONFINITE = (
    "The gradient holds NaN or inf although the output and its slope are finite. Look for 0 / 0, inf / inf, 0 * inf "
    "or an exp that overflows; a branch that `where` discards is still computed."
)
TRANSPOSED = "The right numbers are in the wrong places: a missing transpose, or a product in the wrong order?"
ACCUMULATE = "The gradients of all uses must add up: write += for =, and np.add.at(d, ids, grad) for d[ids] += grad."

DETECTIVES: list[tuple[str, Callable[[Evidence], str | None]]] = [
    ("nonfinite", _nonfinite),
    ("upstream", _upstream_ignored),
    ("sign", _negated),
    ("scale", _scaled),
    ("transposed", _axes_swapped),
    ("transposed", _matrix_not_transposed),
    ("diagonal", _elementwise),
    ("missing", _missing),
    ("leak", _leak),
    ("overwrite", _contributions_dropped),
    ("overwrite", _repeated_indices),
    ("overwrite", _later_uses_lost),
    ("upstream", _upstream_flattened),
    ("overwrite", _outer_products_lost),
]
