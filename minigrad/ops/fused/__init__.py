"""The ops that training spends its time in, each written twice: as its definition, and for speed. See base.py."""

from minigrad.ops.fused.activations import dropout, gelu
from minigrad.ops.fused.attention import scaled_dot_product_attention
from minigrad.ops.fused.layers import embedding, layer_norm, linear
from minigrad.ops.fused.linear_loss import linear_cross_entropy
from minigrad.ops.fused.losses import cross_entropy, nll_loss
from minigrad.ops.fused.probabilities import log_softmax, softmax

__all__ = [
    "cross_entropy",
    "dropout",
    "embedding",
    "gelu",
    "layer_norm",
    "linear",
    "linear_cross_entropy",
    "log_softmax",
    "nll_loss",
    "scaled_dot_product_attention",
    "softmax",
]
