"""Five answers to attention's one question: how well does this key suit this query?

The rest is always the same. A softmax turns a query's scores into weights, and the weights average the values.
"""

import math

import minigrad
from minigrad import Tensor, nn
from minigrad.nn import functional as F


class Score(nn.Module):
    """softmax(score(q, k)) V. Whatever a score does to the keys alone is in `prepare`, to be done once for all queries.

    query      [batch, heads, queries, width]
    key        [batch, heads, keys, width], prepared
    value      [batch, heads, keys, any]
    keep_mask  False where a query must not look. A causal query does not look past its own position either.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    @staticmethod
    def count_parameters(width: int) -> int:
        return 0

    def prepare(self, key: Tensor) -> Tensor:
        return key

    def weights(self, query: Tensor, key: Tensor, keep_mask: Tensor | None = None, causal: bool = False) -> Tensor:
        """The weights P that `forward` never shows, [batch, heads, queries, keys]. It gives P V, so let V = I."""
        identity = minigrad.eye(key.shape[-2], dtype=key.dtype, device=key.device)
        return self.forward(query, key, identity, keep_mask, causal)


class Dot(Score):
    """q · k (Luong et al., 2015)."""

    scale = 1.0

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, keep_mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        return F.scaled_dot_product_attention(query, key, value, keep_mask, is_causal=causal, scale=self.scale)


class ScaledDot(Dot):
    """q · k / √d (Vaswani et al., 2017). A sum of d products spreads as √d, and would saturate the softmax."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.scale = 1 / math.sqrt(width)


class Bilinear(ScaledDot):
    """qᵀ W k, which Luong et al. (2015) call "general". W learns which part of a key answers which part of a query.

    W is kept as a matrix over √d. Without that, a few steps of Adam saturate the softmax, and it stops learning.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.key = nn.Linear(width, width, bias=False)

    @staticmethod
    def count_parameters(width: int) -> int:
        return width * width

    def prepare(self, key: Tensor) -> Tensor:
        return self.key(key)


class Cosine(Dot):
    """β q · k / (‖q‖ ‖k‖) (Graves et al., 2014), in which only directions count.

    Cosines lie between -1 and 1, too close for a softmax to pick one out. β = √d spreads them like a scaled dot.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.scale = math.sqrt(width)

    def prepare(self, key: Tensor) -> Tensor:
        return F.normalize(key, dim=-1)

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, keep_mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        return super().forward(F.normalize(query, dim=-1), key, value, keep_mask, causal)


class Additive(Score):
    """vᵀ tanh(W q + U k) (Bahdanau et al., 2015): a small network, run on every pair of a query and a key."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.query = nn.Linear(width, width, bias=False)  # W
        self.key = nn.Linear(width, width, bias=False)  # U
        self.energy = nn.Linear(width, 1, bias=False)  # v

    @staticmethod
    def count_parameters(width: int) -> int:
        return 2 * width * width + width

    def prepare(self, key: Tensor) -> Tensor:
        return self.key(key)

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, keep_mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        pairs = self.query(query).unsqueeze(-2) + key.unsqueeze(-3)  # [batch, heads, queries, keys, width]
        scores = self.energy(pairs.tanh()).squeeze(-1)  # [batch, heads, queries, keys]
        hidden = minigrad.finfo(scores.dtype).min  # Its weight is 0, as that of -∞ is, but a whole row makes no NaN.
        if keep_mask is not None:
            scores = scores.where(keep_mask, hidden)
        if causal:
            scores = scores.where(causal_mask(query, key), hidden)
        return F.softmax(scores, dim=-1) @ value


SCORES: dict[str, type[Score]] = {
    "dot": Dot,
    "scaled-dot": ScaledDot,
    "bilinear": Bilinear,
    "additive": Additive,
    "cosine": Cosine,
}


def causal_mask(query: Tensor, key: Tensor) -> Tensor:
    """True where a key is no later than its query. The queries are the last positions, after any that were cached."""
    queries, keys = query.shape[-2], key.shape[-2]
    return minigrad.ones(queries, keys, dtype=minigrad.bool, device=query.device).tril(keys - queries)
