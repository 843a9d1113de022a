"""Neural network layers, with PyTorch's names, initialisation and `state_dict` keys."""

from minigrad._refusals import missing_names
from minigrad.nn import functional, init, utils
from minigrad.nn._left_out import LAYERS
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

__getattr__ = missing_names(__name__, LAYERS)
