"""Running text cut into windows, and the two things that a model can learn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import minigrad
from minigrad import Tensor
from transformer.text.batches import pad
from transformer.text.text_tokenizer import TextTokenizer

Ids = NDArray[np.int64]

NO_LABEL = -100  # as in PyTorch


class Window(NamedTuple):
    ids: Ids  # [length]: what the model reads
    labels: Ids  # [length]: what it should answer at each position, or NO_LABEL


class TextBatch(NamedTuple):
    ids: Tensor  # [batch, length]
    keep_mask: Tensor | None  # [batch, length]: False at padding, if there is any
    positions: Tensor  # [tokens]: where the flattened ids have a label
    labels: Tensor  # [tokens]


def make_text_batch(windows: Sequence[Window], device: str | minigrad.device = "cpu") -> TextBatch:
    ids = pad([window.ids.tolist() for window in windows])
    real = np.arange(ids.shape[1]) < np.array([[len(window.ids)] for window in windows])
    labels = np.concatenate([window.labels for window in windows])
    labelled = labels != NO_LABEL
    return TextBatch(
        minigrad.tensor(ids, device=device),
        None if real.all() else minigrad.tensor(real, device=device),
        minigrad.tensor(np.flatnonzero(real)[labelled], device=device),
        minigrad.tensor(labels[labelled], device=device),
    )


def next_tokens(piece: Ids) -> Window:
    """GPT's task: at each position, name the token that comes next."""
    return Window(piece[:-1], piece[1:])


def masked_tokens(piece: Ids, tokenizer: TextTokenizer, rng: np.random.Generator) -> Window:
    """BERT's task: 15% of the tokens are chosen, and must be named from the rest (section 3.1).

    Most are hidden under [MASK]. But texts in use have no masks, so a tenth are swapped for a random token and a tenth
    left as they are: then the model cannot tell which positions will be asked about, and must think about them all.
    """
    first, mask, last = (tokenizer.special_ids[role] for role in ("cls_token", "mask_token", "sep_token"))
    ids = np.concatenate([[first], piece, [last]])
    chosen = 1 + rng.permutation(len(piece))[: max(1, round(0.15 * len(piece)))]
    labels = np.full_like(ids, NO_LABEL)
    labels[chosen] = ids[chosen]

    luck, random_tokens = rng.random(len(chosen)), rng.integers(len(tokenizer), size=len(chosen))
    ids[chosen] = np.select([luck < 0.8, luck < 0.9], [mask, random_tokens], default=ids[chosen])
    return Window(ids, labels)
