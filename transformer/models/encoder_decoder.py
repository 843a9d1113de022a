"""The Transformer: figure 1 of "Attention Is All You Need" (Vaswani et al., 2017)."""

import math
from dataclasses import dataclass

import minigrad
from minigrad import Tensor, nn
from minigrad.nn import functional as F
from transformer.layers import Cache, DecoderBlock, EncoderBlock, sinusoids
from transformer.layers.scores import SCORES
from transformer.models.config import Config
from transformer.text import PAD, Batch


class EncoderDecoder(nn.Module):
    """One table embeds the source, embeds the target and, transposed, scores the next token (section 3.4)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        width, norm_first = config.width, config.norm == "pre"
        sizes = width, config.heads, config.feed_forward, config.dropout, norm_first, config.score

        self.embedding = nn.Embedding(config.vocabulary_size, width)
        # Times √width, this is about the size of the sinusoids. Any larger, and the first logits are far from uniform.
        nn.init.normal_(self.embedding.weight, std=0.5 / math.sqrt(width))
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderBlock(*sizes) for _ in range(config.layers))
        self.decoder = nn.ModuleList(DecoderBlock(*sizes) for _ in range(config.layers))
        # Blocks that normalise first leave their last sum as it is, so each stack ends with one more norm.
        self.encoder_norm = nn.LayerNorm(width) if norm_first else nn.Identity()
        self.decoder_norm = nn.LayerNorm(width) if norm_first else nn.Identity()

    @property
    def device(self) -> minigrad.device:
        return self.embedding.weight.device

    def embed(self, ids: Tensor, first_position: int = 0) -> Tensor:
        x = self.embedding(ids) * math.sqrt(self.config.width)  # [batch, length, width]
        positions = sinusoids(first_position, ids.shape[1], self.config.width)
        return self.dropout(x + minigrad.tensor(positions, dtype=x.dtype, device=x.device))

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """The left half of the figure. Returns the memory that the decoder reads, and where it is not padding."""
        keep_mask = (source != PAD)[:, None, None, :]  # [batch, 1, 1, source length]: for every head and query
        x = self.embed(source)
        for block in self.encoder:
            x = block(x, keep_mask)
        return self.encoder_norm(x), keep_mask

    def decode(self, target: Tensor, memory: Tensor, keep_mask: Tensor, cache: Cache | None = None) -> Tensor:
        """The right half of the figure."""
        x = self.embed(target, 0 if cache is None else cache.length)
        for block in self.decoder:
            x = block(x, memory, keep_mask, cache)
        return self.decoder_norm(x)  # [batch, target length, width]

    def logits(self, x: Tensor) -> Tensor:
        return F.linear(x, self.embedding.weight)  # [..., vocabulary]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Scores for the token that follows each target position: [batch, target length, vocabulary]."""
        return self.logits(self.decode(target, *self.encode(source)))

    def loss(self, batch: Batch, label_smoothing: float = 0.0) -> Tensor:
        """Mean cross-entropy per target token, given the true tokens before it (teacher forcing)."""
        x = self.decode(batch.target, *self.encode(batch.source))
        x = x.flatten(0, 1)[batch.positions]  # [tokens, width]: the costliest product is spared the padding
        return F.cross_entropy(self.logits(x), batch.labels, label_smoothing=label_smoothing)

    def start(self, source: Tensor) -> "State":
        """Read the source, ready to write its translation a token at a time with `step`."""
        return State(*self.encode(source), Cache())

    def step(self, tokens: Tensor, state: "State") -> Tensor:
        """Add one token to each row, [batch], and score the next: [batch, vocabulary]."""
        x = self.decode(tokens[:, None], state.memory, state.keep_mask, state.cache)
        state.cache.length += 1
        return self.logits(x[:, 0])

    @staticmethod
    def count_parameters(config: Config) -> int:
        """What a model of these sizes would hold, without building it."""
        width, hidden = config.width, config.feed_forward
        norm = 2 * width
        attention = 4 * (width * width + width) + SCORES[config.score].count_parameters(width // config.heads) + norm
        feed_forward = 2 * width * hidden + hidden + width + norm
        last_norms = 2 * norm if config.norm == "pre" else 0
        return config.vocabulary_size * width + config.layers * (3 * attention + 2 * feed_forward) + last_norms


@dataclass
class State:
    """What the model carries from one decoding step to the next."""

    memory: Tensor
    keep_mask: Tensor
    cache: Cache

    def select(self, rows: Tensor) -> "State":
        return State(self.memory[rows], self.keep_mask[rows], self.cache.select(rows))
