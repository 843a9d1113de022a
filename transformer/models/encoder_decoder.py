"""The Transformer: figure 1 of "Attention Is All You Need" (Vaswani et al., 2017)."""

import math
from dataclasses import dataclass

import minigrad
from minigrad import Tensor, nn
from transformer.errors import require_choice
from transformer.layers import Cache, DecoderBlock, EncoderBlock, sinusoids
from transformer.layers.scores import SCORES
from transformer.models.config import Config
from transformer.models.sequence_to_sequence import SequenceToSequence
from transformer.text import PAD


class EncoderDecoder(SequenceToSequence):
    """Two stacks of blocks, and no recurrence: attention alone carries one position's news to another."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require_choice("norm", config.norm, ("pre", "post"))
        width, norm_first = config.width, config.norm == "pre"
        sizes = width, config.heads, config.feed_forward, config.dropout, norm_first, config.score

        self.embedding_scale = math.sqrt(width)  # section 3.4
        self.encoder = nn.ModuleList(EncoderBlock(*sizes) for _ in range(config.layers))
        self.decoder = nn.ModuleList(DecoderBlock(*sizes) for _ in range(config.layers))
        # Blocks that normalise first leave their last sum as it is, so each stack ends with one more norm.
        self.encoder_norm = nn.LayerNorm(width) if norm_first else nn.Identity()
        self.decoder_norm = nn.LayerNorm(width) if norm_first else nn.Identity()

    def embed(self, ids: Tensor, first_position: int = 0) -> Tensor:
        x = self.embedding(ids) * self.embedding_scale  # [batch, length, width]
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

    def features(self, source: Tensor, target: Tensor) -> Tensor:
        return self.decode(target, *self.encode(source))

    def start(self, source: Tensor) -> "State":
        return State(*self.encode(source), Cache())

    def step(self, tokens: Tensor, state: "State") -> Tensor:
        x = self.decode(tokens[:, None], state.memory, state.keep_mask, state.cache)
        state.cache.length += 1
        return self.logits(x[:, 0])

    @staticmethod
    def count_parameters(config: Config) -> int:
        width, hidden = config.width, config.feed_forward
        require_choice("score", config.score, SCORES)
        norm = 2 * width
        attention = 4 * (width * width + width) + SCORES[config.score].count_parameters(width // config.heads) + norm
        feed_forward = 2 * width * hidden + hidden + width + norm
        last_norms = 2 * norm if config.norm == "pre" else 0
        return config.vocabulary_size * width + config.layers * (3 * attention + 2 * feed_forward) + last_norms


@dataclass
class State:
    """The encoded source, and the keys and values of all that has been decoded."""

    memory: Tensor
    keep_mask: Tensor
    cache: Cache

    def select(self, rows: Tensor) -> "State":
        return State(self.memory[rows], self.keep_mask[rows], self.cache.select(rows))
