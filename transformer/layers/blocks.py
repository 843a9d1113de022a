"""The layers that the encoder and the decoder stack (section 3.1)."""

from minigrad import Tensor, nn
from minigrad.nn import functional as F
from transformer.layers.attention import MultiHeadAttention
from transformer.layers.cache import Cache


class FeedForward(nn.Module):
    """max(0, x W₁ + b₁) W₂ + b₂, at each position by itself (section 3.3)."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(F.relu(self.expand(x)))


class Residual(nn.Module):
    """The figure's "Add & Norm", around one sublayer.

    The paper normalises after the sum. Normalising before the sublayer leaves the gradient a clear path from the
    loss to every layer, and so trains at higher learning rates (Xiong et al., 2020).
    """

    def __init__(self, sublayer: nn.Module, width: int, dropout: float, norm_first: bool) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.norm_first = norm_first

    def forward(self, x: Tensor, **context: Tensor | Cache | None) -> Tensor:
        if self.norm_first:
            return x + self.dropout(self.sublayer(self.norm(x), **context))
        return self.norm(x + self.dropout(self.sublayer(x, **context)))


class EncoderBlock(nn.Module):
    """Every source position looks at every other, then thinks by itself."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, norm_first: bool) -> None:
        super().__init__()
        self.self_attention = Residual(MultiHeadAttention(width, heads), width, dropout, norm_first)
        self.feed_forward = Residual(FeedForward(width, hidden), width, dropout, norm_first)

    def forward(self, x: Tensor, keep_mask: Tensor) -> Tensor:
        x = self.self_attention(x, keep_mask=keep_mask)
        return self.feed_forward(x)


class DecoderBlock(nn.Module):
    """Every target position looks at those before it, then at the encoded source, then thinks by itself."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, norm_first: bool) -> None:
        super().__init__()
        self.self_attention = Residual(MultiHeadAttention(width, heads, causal=True), width, dropout, norm_first)
        self.cross_attention = Residual(MultiHeadAttention(width, heads), width, dropout, norm_first)
        self.feed_forward = Residual(FeedForward(width, hidden), width, dropout, norm_first)

    def forward(self, x: Tensor, memory: Tensor, keep_mask: Tensor, cache: Cache | None = None) -> Tensor:
        x = self.self_attention(x, cache=cache)  # Padding comes last, so hiding the future hides it too.
        x = self.cross_attention(x, memory=memory, keep_mask=keep_mask, cache=cache)
        return self.feed_forward(x)
