"""Multi-head attention (section 3.2)."""

import math

import minigrad
from minigrad import Tensor, nn
from minigrad.nn import functional as F
from transformer.layers.cache import Cache


class MultiHeadAttention(nn.Module):
    """Concat(head₁, ..., headₕ) Wᴼ, where each head is softmax(Q Kᵀ / √d) V on its own slice of the width.

    Queries come from `x`. Keys and values come from `memory` (cross-attention) or, without one, from `x` too
    (self-attention). `keep_mask` is False at the keys to ignore. A causal layer ignores every later position.
    """

    def __init__(self, width: int, heads: int, causal: bool = False) -> None:
        super().__init__()
        self.heads = heads
        self.causal = causal
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(
        self, x: Tensor, memory: Tensor | None = None, keep_mask: Tensor | None = None, cache: Cache | None = None
    ) -> Tensor:
        query = self._split_heads(self.query(x))
        if cache is None:
            key, value = self._keys_and_values(x if memory is None else memory)
        else:
            key, value = self._remember(x, memory, cache)
        # With a cache, x is the newest position alone, and there is nothing later to hide from it.
        is_causal = self.causal and cache is None
        heads = F.scaled_dot_product_attention(query, key, value, attn_mask=keep_mask, is_causal=is_causal)
        return self.output(heads.transpose(1, 2).reshape(x.shape))  # [batch, length, width]

    def weights(self, x: Tensor, memory: Tensor) -> Tensor:
        """softmax(Q Kᵀ / √d), unmasked: where each position of `x` looks in `memory`. For pictures."""
        query, key = self._split_heads(self.query(x)), self._split_heads(self.key(memory))
        return F.softmax(query @ key.mT / math.sqrt(key.shape[-1]), dim=-1)  # [batch, heads, length, memory length]

    def _split_heads(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        return x.reshape(batch, length, self.heads, -1).transpose(1, 2)  # [batch, heads, length, width / heads]

    def _keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self._split_heads(self.key(x)), self._split_heads(self.value(x))

    def _remember(self, x: Tensor, memory: Tensor | None, cache: Cache) -> tuple[Tensor, Tensor]:
        """A memory's keys and values are made once. Those of self-attention grow by one position a step."""
        if self not in cache.keys:
            cache.keys[self], cache.values[self] = self._keys_and_values(x if memory is None else memory)
        elif memory is None:
            key, value = self._keys_and_values(x)
            cache.keys[self] = minigrad.cat([cache.keys[self], key], dim=2)
            cache.values[self] = minigrad.cat([cache.values[self], value], dim=2)
        return cache.keys[self], cache.values[self]
