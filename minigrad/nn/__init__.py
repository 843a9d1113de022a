"""Neural network layers, with PyTorch's names, initialisation and `state_dict` keys."""

from minigrad._refusals import missing_names
from minigrad.nn import functional, init, utils
from minigrad.nn.layers.activations import (
    ELU,
    GELU,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Tanh,
)
from minigrad.nn.layers.attention import MultiheadAttention
from minigrad.nn.layers.basic import Dropout, Embedding, Flatten, Identity, Linear
from minigrad.nn.layers.cells import GRUCell, LSTMCell, RNNCell
from minigrad.nn.layers.containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from minigrad.nn.layers.convolution import AvgPool2d, Conv2d, MaxPool2d
from minigrad.nn.layers.losses import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    HuberLoss,
    KLDivLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
    SmoothL1Loss,
)
from minigrad.nn.layers.normalization import BatchNorm1d, BatchNorm2d, LayerNorm, RMSNorm
from minigrad.nn.layers.recurrent import GRU, LSTM, RNN
from minigrad.nn.module import Module
from minigrad.nn.parameter import Parameter

__all__ = [
    "functional", "init", "utils", "Module", "Parameter",
    "Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict",
    "Linear", "Embedding", "Dropout", "Identity", "Flatten",
    "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Softplus", "Sigmoid", "LogSigmoid", "Tanh", "Softmax", "LogSoftmax",
    "LayerNorm", "RMSNorm", "BatchNorm1d", "BatchNorm2d",
    "Conv2d", "MaxPool2d", "AvgPool2d",
    "RNNCell", "GRUCell", "LSTMCell", "RNN", "GRU", "LSTM", "MultiheadAttention",
    "MSELoss", "L1Loss", "HuberLoss", "SmoothL1Loss", "KLDivLoss",
    "BCELoss", "BCEWithLogitsLoss", "NLLLoss", "CrossEntropyLoss",
]  # fmt: skip

__getattr__ = missing_names(
    __name__,
    {
        "AdaptiveAvgPool2d": "Use x.mean((-2, -1), keepdim=True) for an output of 1 × 1, or AvgPool2d.",
        "AvgPool1d": "Use AvgPool2d((1, size)) on x.unsqueeze(-2).",
        "Conv1d": "Use Conv2d with kernel_size=(1, size) on x.unsqueeze(-2).",
        "ConvTranspose2d": "Use x.repeat_interleave along the height and the width, then Conv2d.",
        "CosineSimilarity": "Use nn.functional.cosine_similarity.",
        "DataParallel": "Use the module itself, on one device.",
        "Dropout2d": "Use x * Dropout(p)(minigrad.ones_like(x[..., :1, :1])).",
        "EmbeddingBag": "Use Embedding, then mean or sum.",
        "GroupNorm": "Use nn.functional.layer_norm on x reshaped to [batch, groups, -1].",
        "LazyConv2d": "Use Conv2d, giving in_channels.",
        "LazyLinear": "Use Linear, giving in_features.",
        "MaxPool1d": "Use MaxPool2d((1, size)) on x.unsqueeze(-2).",
        "Mish": "Use x * nn.functional.softplus(x).tanh().",
        "PReLU": "Use minigrad.where(x > 0, x, slope * x), where slope is a Parameter.",
        "ReLU6": "Use x.clamp(0, 6).",
        "Unflatten": "Use x.reshape.",
        "Upsample": "Use x.repeat_interleave(factor, -2).repeat_interleave(factor, -1) for nearest neighbours.",
        "ZeroPad2d": "Use nn.functional.pad.",
    }
    | dict.fromkeys(
        [f"Transformer{part}" for part in ("", "Encoder", "Decoder", "EncoderLayer", "DecoderLayer")],
        "Use the blocks in transformer.layers, or MultiheadAttention, LayerNorm and Linear.",
    ),
)
