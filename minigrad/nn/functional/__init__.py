"""Layers as plain functions. The fused ones have hand-derived gradients; the rest are composed from primitives."""

from minigrad._refusals import missing_names
from minigrad.nn.functional.activations import elu, leaky_relu, logsigmoid, relu, silu, softplus
from minigrad.nn.functional.convolution import avg_pool2d, conv2d, max_pool2d
from minigrad.nn.functional.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    huber_loss,
    kl_div,
    l1_loss,
    mse_loss,
    smooth_l1_loss,
)
from minigrad.nn.functional.normalization import batch_norm, cosine_similarity, normalize, rms_norm
from minigrad.nn.functional.shaping import one_hot, pad
from minigrad.ops.elementwise import sigmoid, tanh
from minigrad.ops.fused import (
    cross_entropy,
    dropout,
    embedding,
    gelu,
    layer_norm,
    linear,
    log_softmax,
    nll_loss,
    scaled_dot_product_attention,
    softmax,
)

__all__ = [
    "avg_pool2d", "batch_norm", "binary_cross_entropy", "binary_cross_entropy_with_logits", "conv2d",
    "cosine_similarity", "cross_entropy", "dropout", "elu", "embedding", "gelu", "huber_loss", "kl_div", "l1_loss",
    "layer_norm", "leaky_relu", "linear", "log_softmax", "logsigmoid", "max_pool2d", "mse_loss", "nll_loss",
    "normalize", "one_hot", "pad", "relu", "rms_norm", "scaled_dot_product_attention", "sigmoid", "silu",
    "smooth_l1_loss", "softmax", "softplus", "tanh",
]  # fmt: skip

__getattr__ = missing_names(
    __name__,
    {
        "adaptive_avg_pool2d": "Use x.mean((-2, -1), keepdim=True) for an output of 1 × 1, or avg_pool2d.",
        "avg_pool1d": "Use avg_pool2d(x.unsqueeze(-2), (1, size)).squeeze(-2).",
        "conv1d": "Use conv2d(x.unsqueeze(-2), weight.unsqueeze(-2), bias).squeeze(-2).",
        "dropout2d": "Use x * dropout(minigrad.ones_like(x[..., :1, :1]), p, training).",
        "glu": "Use a * b.sigmoid(), where a, b = x.chunk(2, dim).",
        "group_norm": "Use layer_norm on x reshaped to [batch, groups, -1].",
        "hardtanh": "Use x.clamp(-1, 1).",
        "interpolate": "Use x.repeat_interleave(factor, -2).repeat_interleave(factor, -1) for nearest neighbours.",
        "max_pool1d": "Use max_pool2d(x.unsqueeze(-2), (1, size)).squeeze(-2).",
        "mish": "Use x * softplus(x).tanh().",
        "multi_head_attention_forward": "Use nn.MultiheadAttention or scaled_dot_product_attention.",
        "pairwise_distance": "Use (a - b).norm(dim=-1).",
        "prelu": "Use minigrad.where(x > 0, x, weight * x).",
        "relu6": "Use x.clamp(0, 6).",
        "selu": "Use 1.0507009873554805 * elu(x, 1.6732632423543772).",
        "unfold": "Use Tensor.unfold, once for the height and once for the width.",
    },
)
