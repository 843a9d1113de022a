"""What all translators have in common, and all that the trainer and the beam search know of them."""

from typing import Any, Protocol

import minigrad
from minigrad import Tensor, nn
from minigrad.nn import functional as F
from transformer.models.config import Config
from transformer.text import Batch


class DecodingState(Protocol):
    """What a model carries from one decoding step to the next."""

    def select(self, rows: Tensor) -> "DecodingState":
        """Keep these rows of the batch, in this order."""


class SequenceToSequence(nn.Module):
    """One table embeds the source, embeds the target and, transposed, scores the next token (Press and Wolf, 2017)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocabulary_size, config.width)
        # Times √width, this is about the size of a sine or a tanh. Any larger, and the first logits are far from even.
        nn.init.normal_(self.embedding.weight, std=0.5 / config.width**0.5)
        self.dropout = nn.Dropout(config.dropout)

    @property
    def device(self) -> minigrad.device:
        return self.embedding.weight.device

    def features(self, source: Tensor, target: Tensor) -> Tensor:
        """What the decoder makes of the source and of the target up to each position: [batch, target length, width]."""
        raise NotImplementedError

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """The weight and the bias that turn features into logits."""
        return self.embedding.weight, None

    def logits(self, x: Tensor) -> Tensor:
        return F.linear(x, *self.output_layer())  # [..., vocabulary]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Scores for the token that follows each target position: [batch, target length, vocabulary]."""
        return self.logits(self.features(source, target))

    def loss(self, batch: Batch, label_smoothing: float = 0.0) -> Tensor:
        """Mean cross-entropy per target token, given the true tokens before it (teacher forcing)."""
        x = self.features(batch.source, batch.target)
        x = x.flatten(0, 1)[batch.positions]  # [tokens, width]: the costliest product is spared the padding
        weight, bias = self.output_layer()
        return F.linear_cross_entropy(x, weight, batch.labels, linear_bias=bias, label_smoothing=label_smoothing)

    def start(self, source: Tensor) -> DecodingState:
        """Read the source, ready to write its translation a token at a time with `step`."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        """Add one token to each row, [batch], and score the next: [batch, vocabulary]."""
        raise NotImplementedError

    @staticmethod
    def count_parameters(config: Config) -> int:
        """What a model of these sizes would hold, without building it."""
        raise NotImplementedError
