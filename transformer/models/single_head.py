"""The single-head transformer of Eshan Jayasundara (2025): the least that is still the paper's figure 1.

    source → embed → attend → feed forward ──────┐
    target → embed → attend to earlier tokens → attend to the source → feed forward → linear → logits

Each sublayer's input is added to its output, and the sum is standardised. With `heads`, `norm`, `dropout` and `layers`
it grows, a step at a time, into the Transformer.
"""

from dataclasses import replace

from minigrad import Tensor, nn
from transformer.errors import require_whole
from transformer.layers import MultiHeadAttention
from transformer.layers.blocks import Residual
from transformer.models.config import Config
from transformer.models.encoder_decoder import EncoderDecoder


class Standardize(nn.Module):
    """(x - mean) / standard deviation. LayerNorm also learns a gain and a bias, and divides by n, not by n - 1."""

    def forward(self, x: Tensor) -> Tensor:
        return (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True)


class SingleHead(EncoderDecoder):
    """The Transformer, less what it can do without."""

    def __init__(self, config: Config) -> None:
        super().__init__(replace(config, norm="post") if config.norm == "plain" else config)
        self.config = config
        require_whole("width", config.width, least=2)  # One number has no deviation.
        for layer in list(self.modules()):
            if isinstance(layer, MultiHeadAttention) and config.heads == 1:
                layer.output = nn.Identity()  # Wᴼ mixes the heads. After a single one, it does nothing that Wⱽ cannot.
            if isinstance(layer, Residual) and config.norm == "plain":
                layer.norm = Standardize()

        # The logits have weights of their own, so the embeddings can start at full size and need no scaling.
        self.output = nn.Linear(config.width, config.vocabulary_size)
        nn.init.normal_(self.embedding.weight)
        self.embedding_scale = 1.0

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        return self.output.weight, self.output.bias

    @staticmethod
    def count_parameters(config: Config) -> int:
        width = config.width
        projections = 3 * (width + 1) * width if config.heads == 1 else 0
        norms = 5 * 2 * width if config.norm == "plain" else 0
        output = (width + 1) * config.vocabulary_size
        return EncoderDecoder.count_parameters(config) - config.layers * (projections + norms) + output
