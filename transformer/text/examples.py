"""Data as token ids, dealt into batches. This is all that training and evaluation know of any model's task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, ClassVar

import numpy as np

import minigrad
from transformer.text.batches import Batch, Example, group_by_length, make_batch
from transformer.text.text_tokenizer import TextTokenizer
from transformer.text.tokenizer import UNKNOWN
from transformer.text.windows import Ids, TextBatch, Window, make_text_batch, masked_tokens, next_tokens


class Examples(ABC):
    """A group is the examples of one batch, about `tokens` tokens in all."""

    @abstractmethod
    def in_order(self, tokens: int) -> Iterator[Sequence[Any]]:
        """Groups that hold every example once, and are always the same."""

    @abstractmethod
    def epoch(self, tokens: int, rng: np.random.Generator) -> Iterator[Sequence[Any]]:
        """Groups for one pass of training, in a random order."""

    @abstractmethod
    def steps_per_epoch(self, tokens: int) -> int: ...

    @abstractmethod
    def batch(self, group: Sequence[Any], device: minigrad.device) -> Batch | TextBatch: ...

    @abstractmethod
    def unknown_share(self) -> float: ...

    def shuffled(self, tokens: int, seed: int, step: int) -> Iterator[Sequence[Any]]:
        """Groups without end, from this step on. The seed and the epoch fix them, so resuming needs only the step."""
        first_epoch, skip = divmod(step, self.steps_per_epoch(tokens))
        for epoch in count(first_epoch):
            yield from islice(self.epoch(tokens, np.random.default_rng([seed, epoch])), skip, None)
            skip = 0


@dataclass
class Pairs(Examples):
    """A translator's: sentences and their translations."""

    pairs: Sequence[Example]

    def in_order(self, tokens: int) -> Iterator[list[Example]]:
        return self.epoch(tokens, None)

    def epoch(self, tokens: int, rng: np.random.Generator | None) -> Iterator[list[Example]]:
        return ([self.pairs[index] for index in group] for group in group_by_length(self.pairs, tokens, rng))

    def steps_per_epoch(self, tokens: int) -> int:
        return len(group_by_length(self.pairs, tokens))

    def batch(self, group: Sequence[Example], device: minigrad.device) -> Batch:
        return make_batch(group, device)

    def unknown_share(self) -> float:
        sentences = [ids for pair in self.pairs for ids in pair]
        return sum(ids.count(UNKNOWN) for ids in sentences) / max(sum(len(ids) - 1 for ids in sentences), 1)


@dataclass
class Windows(Examples):
    """A language model's: one long text, seen `context` tokens at a time."""

    ids: Ids
    context: int
    tokenizer: TextTokenizer
    most: int | None = None  # `in_order` gives no more windows than this, spread evenly over the text

    added: ClassVar[int] = 0  # tokens in a window that are not from the text
    ahead: ClassVar[int] = 0  # tokens past a window's end that its labels need

    @abstractmethod
    def window(self, piece: Ids, rng: np.random.Generator) -> Window: ...

    def __len__(self) -> int:
        """How many of the text's tokens can be asked about."""
        return max(len(self.ids) - self.ahead, 0)

    @property
    def stride(self) -> int:
        return self.context - self.added

    def in_order(self, tokens: int) -> Iterator[list[Window]]:
        starts = np.arange(0, len(self), self.stride)
        if self.most is not None and self.most < len(starts):
            starts = starts[np.arange(self.most) * len(starts) // self.most]
        return self._groups(starts, tokens, np.random.default_rng(0))

    def epoch(self, tokens: int, rng: np.random.Generator) -> Iterator[list[Window]]:
        """The cuts move from one epoch to the next, so that a token is not always met at the same position."""
        windows = self._windows_per_epoch()
        shift = rng.integers(max(len(self) - windows * self.stride, 0), endpoint=True)
        groups = self._groups(shift + self.stride * rng.permutation(windows), tokens, rng)
        return islice(groups, self.steps_per_epoch(tokens))  # A last group that is not full is left out.

    def steps_per_epoch(self, tokens: int) -> int:
        return max(self._windows_per_epoch() // self._rows(tokens), 1)

    def batch(self, group: Sequence[Window], device: minigrad.device) -> TextBatch:
        return make_text_batch(group, device)

    def unknown_share(self) -> float:
        return float(np.mean(self.ids == self.tokenizer.unknown))

    def _windows_per_epoch(self) -> int:
        return max(len(self) // self.stride - 1, 1)  # one fewer than fit, to leave room for any shift

    def _rows(self, tokens: int) -> int:
        return max(tokens // self.context, 1)

    def _groups(self, starts: Ids, tokens: int, rng: np.random.Generator) -> Iterator[list[Window]]:
        rows, length = self._rows(tokens), self.stride + self.ahead
        for first in range(0, len(starts), rows):
            yield [self.window(self.ids[start : start + length], rng) for start in starts[first : first + rows]]


class NextTokens(Windows):
    ahead = 1

    def window(self, piece: Ids, rng: np.random.Generator) -> Window:
        return next_tokens(piece)


class MaskedTokens(Windows):
    added = 2  # [CLS] and [SEP]

    def window(self, piece: Ids, rng: np.random.Generator) -> Window:
        return masked_tokens(piece, self.tokenizer, rng)
