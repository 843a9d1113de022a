"""Scaled dot-product attention (Vaswani et al., 2017, section 3.2.1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad import core
from minigrad._refusals import public
from minigrad.backend import Array, across_cores, dtypes, row_dot
from minigrad.ops.arguments import Shape, broadcasts
from minigrad.ops.fused.activations import draw_mask
from minigrad.ops.fused.base import Fused, blank
from minigrad.ops.fused.strips import Strip, hide_the_future, softmax_or_zero, strips_of
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor

Arrays = list[Array]


class Attention(Fused):
    """O = P V, where P = softmax(S) and S = c Q Kᵀ + M. The mask M is −∞ where a query must not look.

    Backward is three rules that we already know: the product P V, the softmax, and the product Q Kᵀ.
        dV = Pᵀ dO     dP = dO Vᵀ     dS = P (dP − Σ dP P)     dQ = c dS K     dK = c dSᵀ Q     dM = dS
    A query that may look nowhere gets weights of 0, where the softmax would give 0 / 0.

    P has length² numbers, so a long one is never whole (Rabe and Staats, 2021). It is made a strip of queries at a
    time, and made again for backward. A causal strip stops at its last query's key, which skips nearly half the work.
    """

    scale: float
    causal = False
    dropout_scale = 1.0

    def definition(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, keep: Tensor | None = None) -> Tensor:
        scores = query @ key.mT * self.scale + mask  # [..., queries, keys]
        if self.causal:
            scores = scores + _causal(query.shape[-2], key.shape[-2], scores)
        blind = (scores == -math.inf).all(-1, keepdim=True)
        weights = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
        return (weights if keep is None else weights * keep * self.dropout_scale) @ value

    def forward(self, query: Array, key: Array, value: Array, mask: Array, keep: Array = None) -> Array:
        strips, shape = strips_of(query, key, self.causal)
        size = math.prod(shape) + query.size
        self.kept = blank(query, shape) if len(strips) == 1 else None

        def attend(query: Array, key: Array, value: Array, mask: Array, keep: Array, kept: Array, out: Array) -> None:
            for strip in strips:
                weights = self._weights(query, key, mask, strip, out=kept)
                np.matmul(self._dropped(weights, keep, strip), value[strip.keys], out=out[strip.queries])

        out = blank(query, query.shape[:-1] + value.shape[-1:])
        across_cores(attend, query, key, value, mask, keep, self.kept, out, intact=2, size=size)
        return out

    def backward(self, grad: Array, query: Array, key: Array, value: Array, mask: Array, keep: Array = None) -> Arrays:
        strips, shape = strips_of(query, key, self.causal)
        size = math.prod(shape) + query.size

        def send_back(grad: Array, query: Array, key: Array, value: Array, mask: Array, *others: Array) -> None:
            keep, kept, grad_query, grad_key, grad_value, grad_mask = others
            for strip in strips:
                weights = self._weights(query, key, mask, strip) if kept is None else kept
                grad_scores = self._dropped(grad[strip.queries] @ value[strip.keys].mT, keep, strip)
                grad_scores -= row_dot(grad_scores, weights)
                grad_scores *= weights
                if grad_mask is not None:
                    grad_mask[strip.scores] = grad_scores
                grad_scores *= self.scale
                np.matmul(grad_scores, key[strip.keys], out=grad_query[strip.queries])
                store = np.matmul if strip is strips[0] else _add_product  # the first sets, the others add
                store(grad_scores.mT, query[strip.queries], out=grad_key[strip.keys])
                store(self._dropped(weights, keep, strip).mT, grad[strip.queries], out=grad_value[strip.keys])

        grads = [np.empty_like(x, shape=shape[:-2] + x.shape[-2:]) for x in (query, key, value)]
        grads += [np.zeros_like(query, shape=query.shape[:-1] + shape[-1:]) if self.edges[3] else None]
        across_cores(send_back, grad, query, key, value, mask, keep, self.kept, *grads, intact=2, size=size)
        return [*grads, None]

    def _weights(self, query: Array, key: Array, mask: Array, strip: Strip, out: Array = None) -> Array:
        scores = query[strip.queries] @ key[strip.keys].mT
        scores *= self.scale
        if mask.ndim:
            scores += mask[strip.scores] if mask.shape[-2] > 1 else mask[..., : scores.shape[-1]]
        if self.causal:
            hide_the_future(scores, strip)
        return softmax_or_zero(scores, out)

    def _dropped(self, x: Array, keep: Array, strip: Strip) -> Array:
        return x if keep is None else x * keep[strip.scores] * self.dropout_scale


def _add_product(a: Array, b: Array, out: Array) -> None:
    out += a @ b


def _causal(queries: int, keys: int, like: Tensor) -> Tensor:
    """The mask that hides from each query the keys that come after it."""
    return like.new_full((queries, keys), -math.inf).triu(1)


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
    batch = _common_batch(q, k, v, mask._array.shape)
    if batch != q[:-2]:
        query = query.expand(*batch, -1, -1)
    options = {"scale": 1 / math.sqrt(q[-1] or 1) if scale is None else float(scale), "causal": bool(is_causal)}
    if dropout_p == 0:
        return Attention.apply(query, key, value, mask, **options)
    keep, dropout_scale = draw_mask((*batch, q[-2], k[-2]), dropout_p, query)
    return Attention.apply(query, key, value, mask, keep, dropout_scale=dropout_scale, **options)


def _common_batch(q: Shape, k: Shape, v: Shape, mask: Shape) -> Shape:
    try:
        batch = q[:-2] if q[:-2] == k[:-2] == v[:-2] else np.broadcast_shapes(q[:-2], k[:-2], v[:-2])
    except ValueError:
        shapes = f"{list(q)}, {list(k)} and {list(v)}"
        raise RuntimeError(f"Attention cannot work on shapes {shapes}: all but the last two must broadcast.") from None
    if mask and not broadcasts(mask, scores := (*batch, q[-2], k[-2])):
        raise RuntimeError(f"attn_mask must broadcast to [..., queries, keys], {list(scores)}, but is {list(mask)}.")
    return batch


def _additive(mask: Tensor | None, query: Tensor) -> Tensor:
    """The mask as something to add to the scores: a matrix or more, or a single 0 if there is none."""
    if mask is None:
        return query.new_zeros(())
    if mask.dtype not in (dtypes.boolean, dtypes.float32, query.dtype):
        raise RuntimeError(f"attn_mask must be boolean or {query.dtype}, but is {mask.dtype}. Try `mask != 0`.")
    if mask.ndim < 2:
        mask = mask.reshape(1, mask.numel())
    if mask.dtype is not dtypes.boolean:
        return mask.to(query.dtype)
    number = query._array.dtype.type
    return core.wrap(np.where(mask._array, number(0), number(-np.inf)))
