"""Sentences of like length, padded into rectangles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import minigrad
from minigrad import Tensor
from transformer.text.tokenizer import PAD, START

Example = tuple[list[int], list[int]]  # the token ids of a source and of its target, each closed by END


class Batch(NamedTuple):
    """For teacher forcing: the decoder reads the target one step late, and must predict it on time."""

    source: Tensor  # [batch, source length]
    target: Tensor  # [batch, target length]: START, then all of the target but its END
    positions: Tensor  # [tokens]: where the flattened target is not padding
    labels: Tensor  # [tokens]: the token that comes next at each of those positions


def make_batch(examples: Sequence[Example], device: str | minigrad.device = "cpu") -> Batch:
    labels = pad([target for _, target in examples]).ravel()
    positions = np.flatnonzero(labels != PAD)  # Found here because, on a GPU, the host would have to wait for them.
    source = pad([source for source, _ in examples])
    target = pad([[START, *target[:-1]] for _, target in examples])
    return Batch(*(minigrad.tensor(ids, device=device) for ids in (source, target, positions, labels[positions])))


def pad(sentences: Sequence[list[int]]) -> NDArray[np.int64]:
    longest = max(map(len, sentences))
    return np.array([ids + [PAD] * (longest - len(ids)) for ids in sentences], dtype=np.int64)


def group_by_length(
    examples: Sequence[Example], tokens: int, rng: np.random.Generator | None = None
) -> list[list[int]]:
    """Split the examples' indices into batches that hold at most `tokens` tokens a side, padding included.

    Sorting by length leaves little to pad. With `rng`, equal lengths are dealt at random and the batches shuffled,
    but their number stays the same, so that a step's number alone says which epoch and batch it is.
    """
    sources, targets = np.array([(len(source), len(target)) for source, target in examples]).reshape(-1, 2).T
    longer = np.maximum(sources, targets)
    ties = np.arange(len(examples)) if rng is None else rng.permutation(len(examples))

    groups: list[list[int]] = []
    for index in np.lexsort((ties, sources - targets, longer)).tolist():  # The last key sorts first.
        if not groups or (len(groups[-1]) + 1) * longer[index] > tokens:
            groups.append([])
        groups[-1].append(index)
    return groups if rng is None else [groups[index] for index in rng.permutation(len(groups))]


def affordable(tokens: int, vocabulary_size: int) -> int:
    """Cut a batch's size if its logits, [tokens, vocabulary], would pass 256 MB, as they can with a huge word list."""
    return min(tokens, 2**26 // vocabulary_size)
