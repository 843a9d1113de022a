"""Scaled dot-product attention (Vaswani et al., 2017, section 3.2.1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad import core
from minigrad._refusals import public
from minigrad.backend import Array, across_cores, dtypes, row_dot
from minigrad.ops.arguments import Shape, broadcasts
from minigrad.ops.fused.base import Fused, blank
from minigrad.ops.fused.strips import Strip, hide_the_future, softmax_or_zero, strips_of
from minigrad.ops.promotion import require_floats
from minigrad.ops.sampling import randint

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

    def forward(self, query: Array, key: Array, value: Array, mask: Array, *draws: Array) -> Array:
        strips, shape, size = strips_of(query, key, self.causal)
        self.kept = blank(query, shape) if len(strips) == 1 else None

        def attend(query: Array, key: Array, value: Array, mask: Array, kept: Array, out: Array, *draws: Array) -> None:
            for strip in strips:
                weights = self._weights(query, key, mask, strip, out=kept)
                np.matmul(self._dropped(weights, strip, *draws), value[strip.keys], out=out[strip.queries])

        out = blank(query, query.shape[:-1] + value.shape[-1:])
        across_cores(attend, query, key, value, mask, self.kept, out, *draws, intact=2, size=size)
        return out

    def backward(self, grad: Array, query: Array, key: Array, value: Array, mask: Array, *draws: Array) -> Arrays:
        strips, shape, size = strips_of(query, key, self.causal)

        def send_back(grad: Array, query: Array, key: Array, value: Array, mask: Array, *others: Array) -> None:
            kept, grad_query, grad_key, grad_value, grad_mask, *draws = others
            for strip in strips:
                weights = self._weights(query, key, mask, strip) if kept is None else kept
                grad_scores = self._dropped(grad[strip.queries] @ value[strip.keys].mT, strip, *draws)
                grad_scores -= row_dot(grad_scores, weights)
                grad_scores *= weights
                if grad_mask is not None:
                    grad_mask[strip.scores] = grad_scores
                grad_scores *= self.scale
                np.matmul(grad_scores, key[strip.keys], out=grad_query[strip.queries])
                store = np.matmul if strip is strips[0] else _add_product  # the first sets, the others add
                store(grad_scores.mT, query[strip.queries], out=grad_key[strip.keys])
                store(self._dropped(weights, strip, *draws).mT, grad[strip.queries], out=grad_value[strip.keys])

        grads = [np.empty_like(x, shape=shape[:-2] + x.shape[-2:]) for x in (query, key, value)]
        grads += [np.zeros_like(query, shape=query.shape[:-1] + shape[-1:]) if self.edges[3] else None]
        across_cores(send_back, grad, query, key, value, mask, self.kept, *grads, *draws, intact=2, size=size)
        return grads + [None] * len(draws)

    def _weights(self, query: Array, key: Array, mask: Array, strip: Strip, out: Array = None) -> Array:
        scores = query[strip.queries] @ key[strip.keys].mT
        scores *= self.scale
        if mask.ndim:
            scores += mask[strip.scores] if mask.shape[-2] > 1 else mask[..., : scores.shape[-1]]
        if self.causal:
            hide_the_future(scores, strip)
        return softmax_or_zero(scores, out)

    def _dropped(self, x: Array, strip: Strip, *draws: Array) -> Array:
        return x


class AttentionWithDropout(Attention):
    """Attention that drops some of P. A dropout mask would have length² elements too, so none is ever stored.

    Each query and each key draws an odd 32-bit number. Their product wraps round, and so is spread as evenly as a fresh
    draw would be (multiplicative hashing: Dietzfelbinger et al., 1997). The weight survives if it reaches a threshold.
    """

    threshold: int

    def definition(  # type: ignore[override]
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, query_draws: Tensor, key_draws: Tensor
    ) -> Tensor:
        return super().definition(query, key, value, mask, query_draws * key_draws.mT >= self.threshold)

    def _dropped(self, x: Array, strip: Strip, *draws: Array) -> Array:
        query_draws, key_draws = draws
        survivors = x * (query_draws[strip.queries] * key_draws[strip.keys].mT >= self.threshold)
        survivors *= self.dropout_scale
        return survivors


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
    if not 0 <= dropout_p <= 1:
        raise ValueError(f"dropout_p must be between 0 and 1, but got {dropout_p}.")
    options["dropout_scale"] = 1 / (1 - float(dropout_p)) if dropout_p < 1 else 0.0
    options["threshold"] = round(float(dropout_p) * (2**32 - 1)) - 2**31
    draws = [_odd_numbers((*batch, length, 1), like=query) for length in (q[-2], k[-2])]
    return AttentionWithDropout.apply(query, key, value, mask, *draws, **options)


def _odd_numbers(shape: Shape, like: Tensor) -> Tensor:
    return randint(-(2**30), 2**30, shape, dtype=dtypes.int32, device=like.device) * 2 + 1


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
