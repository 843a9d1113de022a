"""Scaled dot-product attention (Vaswani et al., 2017, section 3.2.1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad._refusals import public
from minigrad.backend import Array, dtypes, row_dot, row_max, row_sum
from minigrad.ops.fused.activations import draw_mask
from minigrad.ops.fused.base import Fused
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Attention(Fused):
    """O = P V, where P = softmax(S) and S = c Q Kᵀ + M. The mask M is −∞ where a query must not look.

    Backward is three rules that we already know: the product P V, the softmax, and the product Q Kᵀ.
        dV = Pᵀ dO     dP = dO Vᵀ     dS = P (dP − Σ dP P)     dQ = c dS K     dK = c dSᵀ Q     dM = dS
    A query that may look nowhere gets weights of 0, where the softmax would give 0 / 0.
    """

    scale: float
    dropout_scale: float

    def definition(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, keep: Tensor | None = None) -> Tensor:
        scores = query @ key.mT * self.scale + mask  # [..., queries, keys]
        blind = (scores == -math.inf).all(-1, keepdim=True)
        weights = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
        return (weights if keep is None else weights * keep * self.dropout_scale) @ value

    def forward(self, query: Array, key: Array, value: Array, mask: Array, keep: Array = None) -> Array:
        weights = query @ key.mT
        weights *= self.scale
        weights += mask
        weights -= np.maximum(row_max(weights), np.finfo(weights.dtype).min)  # a blind row stays −∞, and not NaN
        np.exp(weights, out=weights)
        weights /= np.maximum(row_sum(weights), 1)  # any other row holds exp(0) = 1
        self.kept = weights
        return self._dropped(weights, keep) @ value

    def backward(self, grad: Array, query: Array, key: Array, value: Array, keep: Array = None) -> list[Array]:
        weights = self.kept
        grad_value = self._dropped(weights, keep).mT @ grad
        grad_scores = self._dropped(grad @ value.mT, keep)
        grad_scores -= row_dot(grad_scores, weights)
        grad_scores *= weights
        grad_query, grad_key = grad_scores @ key, grad_scores.mT @ query
        grad_query *= self.scale
        grad_key *= self.scale
        return [grad_query, grad_key, grad_value, grad_scores, None]

    def _dropped(self, x: Array, keep: Array) -> Array:
        return x if keep is None else x * keep * self.dropout_scale


@public
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """A boolean `attn_mask` is True where a query may look; a floating-point one is added to the scores."""
    require_floats("attention", query, key, value)
    if enable_gqa:  # several query heads share each key head
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    q, k, v = query._array.shape, key._array.shape, value._array.shape
    if min(map(len, (q, k, v))) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            "Attention takes a query [..., queries, width], a key [..., keys, width] and a value [..., keys, any], "
            f"but the shapes are {list(q)}, {list(k)} and {list(v)}."
        )
    mask = _additive(attn_mask, query)
    if is_causal:
        mask = mask + query.new_full((q[-2], k[-2]), -math.inf).triu(1)
    scale = 1 / math.sqrt(q[-1] or 1) if scale is None else float(scale)
    if dropout_p == 0:
        return Attention.apply(query, key, value, mask, scale=scale)
    keep, dropout_scale = draw_mask((*np.broadcast_shapes(q[:-2], k[:-2]), q[-2], k[-2]), dropout_p, query)
    return Attention.apply(query, key, value, mask, keep, scale=scale, dropout_scale=dropout_scale)


def _additive(mask: Tensor | None, query: Tensor) -> Tensor:
    zero = query.new_zeros(())
    if mask is None:
        return zero
    if mask.dtype not in (dtypes.boolean, dtypes.float32, query.dtype):
        raise RuntimeError(f"attn_mask must be boolean or {query.dtype}, but is {mask.dtype}. Try `mask != 0`.")
    return zero.to(mask.device).where(mask, -math.inf) if mask.dtype is dtypes.boolean else mask.to(query.dtype)
