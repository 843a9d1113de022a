"""Multi-head attention with PyTorch's weights and mask conventions (Vaswani et al., 2017, section 3.2.2)."""

import math

from minigrad._refusals import public
from minigrad.backend.devices import Device
from minigrad.backend.dtypes import boolean
from minigrad.core import Tensor
from minigrad.nn import functional as F
from minigrad.nn import init
from minigrad.nn.layers.basic import Linear, blank
from minigrad.nn.module import Module
from minigrad.ops.creation import Dtype, zeros_like


class MultiheadAttention(Module):
    """Project queries, keys and values, attend in `num_heads` slices of the features, then join and project again.

    Inputs are [length, batch, features], or [batch, length, features] if `batch_first`; the batch is optional.
    """

    @public
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        if embed_dim < 1 or num_heads < 1:
            raise ValueError(f"embed_dim={embed_dim} and num_heads={num_heads} must both be at least 1")
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim={embed_dim} must be divisible by num_heads={num_heads}")
        self.embed_dim, self.kdim, self.vdim = embed_dim, kdim or embed_dim, vdim or embed_dim
        self.num_heads, self.head_dim = num_heads, embed_dim // num_heads
        self.dropout, self.batch_first = dropout, batch_first

        stacked = self.kdim == self.vdim == embed_dim  # three weights of one width are kept as one
        for name, shape, wanted in [
            ("in_proj_weight", (3 * embed_dim, embed_dim), stacked),
            ("q_proj_weight", (embed_dim, embed_dim), not stacked),
            ("k_proj_weight", (embed_dim, self.kdim), not stacked),
            ("v_proj_weight", (embed_dim, self.vdim), not stacked),
        ]:
            self.register_parameter(name, blank(*shape, device=device, dtype=dtype) if wanted else None)
        for weight in self.parameters():
            init.xavier_uniform_(weight)
        self.register_parameter("in_proj_bias", blank(3 * embed_dim, device=device, dtype=dtype) if bias else None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if bias:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the output and the attention weights, [batch, queries, keys] once averaged over the heads.

        `key_padding_mask` is [batch, keys]; `attn_mask` is [queries, keys] or [batch × heads, queries, keys].
        In both, True HIDES a key, the opposite of `scaled_dot_product_attention`. A float mask is added to the scores.
        `is_causal` is only a promise that `attn_mask` is the causal mask.
        """
        if is_causal and attn_mask is None:
            raise RuntimeError("is_causal only describes attn_mask: also pass attn_mask=ones(n, n).triu(1).bool()")
        swap = query.ndim == 3 and not self.batch_first
        self._check_shapes(query, key, value)
        q, k, v = self._heads([x.transpose(0, 1) if swap else x for x in (query, key, value)])
        mask = _joined_mask(attn_mask, key_padding_mask, q, k)
        dropout = self.dropout if self.training else 0.0

        weights = None
        if need_weights:
            scores = q @ k.mT / math.sqrt(self.head_dim)  # [batch, heads, queries, keys]
            weights = F.dropout(F.softmax(scores if mask is None else scores + mask, -1), dropout)
            mixed = weights @ v
            if average_attn_weights:
                weights = weights.mean(-3)
        elif is_causal and key_padding_mask is None:
            mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)

        joined = mixed.transpose(-2, -3).flatten(-2)  # [batch, queries, embed_dim]
        return self.out_proj(joined.transpose(0, 1) if swap else joined), weights

    def _heads(self, inputs: list[Tensor]) -> list[Tensor]:
        """Project query, key and value, each from [batch, length, features] to [batch, heads, length, head_dim]."""
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = separate if self.in_proj_weight is None else self.in_proj_weight.chunk(3)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        return [
            F.linear(x, weight, bias).reshape(*x.shape[:-1], self.num_heads, self.head_dim).transpose(-2, -3)
            for x, weight, bias in zip(inputs, weights, biases, strict=True)
        ]

    def _check_shapes(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        shapes = f"got query {list(query.shape)}, key {list(key.shape)} and value {list(value.shape)}"
        if query.ndim not in (2, 3) or query.ndim != key.ndim or key.shape[:-1] != value.shape[:-1]:
            raise AssertionError(f"attention needs inputs that are all 2-D or all 3-D, and a value per key; {shapes}")
        if query.shape[-1] != self.embed_dim:
            raise AssertionError(f"the query must have embed_dim={self.embed_dim} features; {shapes}")
        batch_dim = 0 if self.batch_first else 1
        if query.ndim == 3 and query.shape[batch_dim] != key.shape[batch_dim]:
            raise RuntimeError(f"with batch_first={self.batch_first}, the batch sizes differ; {shapes}")


def _joined_mask(attn_mask: Tensor | None, key_padding_mask: Tensor | None, q: Tensor, k: Tensor) -> Tensor | None:
    """Both masks as one term to add to the scores [batch, heads, queries, keys]."""
    *batch, heads, queries, _ = q.shape
    keys, total = k.shape[-2], None
    if attn_mask is not None:
        shapes = (queries, keys), (math.prod(batch) * heads, queries, keys)
        if attn_mask.shape not in shapes:
            raise RuntimeError(f"attn_mask must have shape {shapes[0]} or {shapes[1]}, got {tuple(attn_mask.shape)}")
        total = _additive(attn_mask, q)
        if total.ndim == 3:
            total = total.reshape(*batch, heads, queries, keys)
    if key_padding_mask is not None:
        if key_padding_mask.shape != (*batch, keys):
            raise AssertionError(f"key_padding_mask must be {(*batch, keys)}, got {tuple(key_padding_mask.shape)}")
        padding = _additive(key_padding_mask, q).reshape(*batch, 1, 1, keys)
        total = padding if total is None else total + padding
    return total


def _additive(mask: Tensor, like: Tensor) -> Tensor:
    if mask.is_floating_point():
        return mask.to(like.dtype)
    if mask.dtype != boolean:
        raise AssertionError(f"a mask must be bool or floating point, not {mask.dtype}: convert it with .bool()")
    return zeros_like(mask, dtype=like.dtype).masked_fill(mask, -math.inf)
