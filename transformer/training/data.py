"""From a run's pairs to its stream of batches."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from transformer.text import UNKNOWN, Example, Pair, group_by_length


def hold_out(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Set aside one source in twenty, and at most 1,000, for validation. A repeated source stays on one side."""
    sources = list(dict.fromkeys(source for source, _ in pairs))
    chosen = np.random.default_rng(0).permutation(len(sources))[: min(len(sources) // 20, 1000)]
    held = {sources[index] for index in chosen}
    return [pair for pair in pairs if pair[0] not in held], [pair for pair in pairs if pair[0] in held]


def fingerprint(pairs: Sequence[Pair], validation: Sequence[Pair], words: Sequence[str] | None) -> str:
    """A digest by which a resumed run knows that it was given the same data."""
    return hashlib.sha256(json.dumps([pairs, validation, words]).encode()).hexdigest()


def unknown_share(examples: Sequence[Example]) -> float:
    sentences = [ids for example in examples for ids in example]
    return sum(ids.count(UNKNOWN) for ids in sentences) / max(sum(len(ids) - 1 for ids in sentences), 1)


def shuffled_groups(examples: Sequence[Example], tokens: int, seed: int, step: int) -> Iterator[list[Example]]:
    """Batches without end, from this step on. The seed and the epoch fix the order, so resuming needs only the step."""
    first_epoch, skip = divmod(step, len(group_by_length(examples, tokens)))
    for epoch in count(first_epoch):
        for group in group_by_length(examples, tokens, np.random.default_rng([seed, epoch]))[skip:]:
            yield [examples[index] for index in group]
        skip = 0
