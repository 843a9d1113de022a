"""Models to time. Each is written once in PyTorch's API, which minigrad shares, and once in NumPy's, for HIPS autograd
and MyGrad. A model's `forward` takes one batch of inputs and returns [items, classes].
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np


class Program(NamedTuple):
    build: Callable  # (library) -> a module
    in_numpy: Callable | None  # (namespace, weights by name, inputs) -> the same logits
    shape: tuple[int, ...]  # of the inputs
    classes: int
    reads_tokens: bool = False  # and predicts one at each position

    def batch(self):
        rng = np.random.default_rng(0)
        if self.reads_tokens:
            inputs, labels = rng.integers(self.classes, size=(2, *self.shape))
            return inputs, labels.ravel()
        return rng.standard_normal(self.shape, np.float32), rng.integers(self.classes, size=self.shape[0])


def perceptron(torch, width):
    nn = torch.nn
    return nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 10))


def convolutional(torch):
    nn = torch.nn
    stages = [(nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)) for a, b in ((3, 32), (32, 64))]
    return nn.Sequential(*stages[0], *stages[1], nn.Flatten(), nn.Linear(64 * 8 * 8, 10))


def lstm(torch, width, vocabulary):
    nn = torch.nn

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.head = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary)
            self.lstm = nn.LSTM(width, width)

        def forward(self, ids):  # [length, batch]
            return self.head(self.lstm(self.tokens(ids))[0].flatten(0, 1))

    return Model()


def gpt(torch, width, heads, layers, length, vocabulary):
    nn, F = torch.nn, torch.nn.functional

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
            self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

        def forward(self, x):
            parts = self.project(self.first_norm(x)).reshape(-1, length, 3, heads, width // heads)
            mixed = F.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4).unbind(), is_causal=True)
            x = x + self.merge(mixed.transpose(1, 2).reshape(x.shape))
            return x + self.contract(F.gelu(self.expand(self.second_norm(x)), approximate="tanh"))

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
            self.blocks = nn.Sequential(*(Block() for _ in range(layers)))
            self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary)

        def forward(self, ids):  # [batch, length]
            return self.head(self.norm(self.blocks((self.tokens(ids) + self.positions.weight).flatten(0, 1))))

    return Model()


# In NumPy's API. Every constant is float32, or MyGrad would compute all that follows it in float64.
HALF, ONE = np.float32(0.5), np.float32(1)


def linear(xp, weights, name, x):
    return xp.matmul(x, weights[f"{name}.weight"].T) + weights[f"{name}.bias"]


def layer_norm(xp, weights, name, x):
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    spread = xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + np.float32(1e-5))
    return centred / spread * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def perceptron_in_numpy(xp, weights, x):
    return linear(xp, weights, "4", xp.tanh(linear(xp, weights, "2", xp.tanh(linear(xp, weights, "0", x)))))


def lstm_in_numpy(xp, weights, ids):
    width, states = weights["tokens.weight"].shape[1], []
    hidden = cell = np.zeros((ids.shape[1], width), np.float32)
    bias = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
    for row in ids:
        gates = xp.matmul(weights["tokens.weight"][row], weights["lstm.weight_ih_l0"].T) + bias
        gates = gates + xp.matmul(hidden, weights["lstm.weight_hh_l0"].T)
        i, f, g, o = (gates[:, k * width : (k + 1) * width] for k in range(4))
        i, f, o = (ONE / (ONE + xp.exp(-gate)) for gate in (i, f, o))
        cell = f * cell + i * xp.tanh(g)
        states.append(hidden := o * xp.tanh(cell))
    return linear(xp, weights, "head", xp.concatenate(states))


def gpt_in_numpy(xp, weights, ids, heads, layers):
    (batch, length), width = ids.shape, weights["tokens.weight"].shape[1]
    future = np.triu(np.full((length, length), -1e9, np.float32), 1)
    x = xp.reshape(weights["tokens.weight"][ids] + weights["positions.weight"], (-1, width))
    for block in (f"blocks.{number}" for number in range(layers)):
        parts = linear(xp, weights, f"{block}.project", layer_norm(xp, weights, f"{block}.first_norm", x))
        parts = xp.transpose(xp.reshape(parts, (batch, length, 3, heads, -1)), (2, 0, 3, 1, 4))
        scores = xp.matmul(parts[0], xp.swapaxes(parts[1], 2, 3)) * np.float32((width // heads) ** -0.5) + future
        mixed = xp.swapaxes(xp.matmul(xp.softmax(scores), parts[2]), 1, 2)
        x = x + linear(xp, weights, f"{block}.merge", xp.reshape(mixed, (-1, width)))
        h = linear(xp, weights, f"{block}.expand", layer_norm(xp, weights, f"{block}.second_norm", x))
        h = HALF * h * (ONE + xp.tanh(np.float32(np.sqrt(2 / np.pi)) * (h + np.float32(0.044715) * h * h * h)))
        x = x + linear(xp, weights, f"{block}.contract", h)
    return linear(xp, weights, "head", layer_norm(xp, weights, "norm", x))


def gpt_program(batch, length, width, vocabulary, heads=4, layers=2):
    build = partial(gpt, width=width, heads=heads, layers=layers, length=length, vocabulary=vocabulary)
    return Program(build, partial(gpt_in_numpy, heads=heads, layers=layers), (batch, length), vocabulary, True)


PROGRAMS = {
    "GPT of width 128, 16 × 64 tokens": gpt_program(16, 64, width=128, vocabulary=4000),
    "GPT of width 256, 4 × 512 tokens": gpt_program(4, 512, width=256, vocabulary=256),
    "Perceptron of width 16, 8 rows": Program(partial(perceptron, width=16), perceptron_in_numpy, (8, 16), 10),
    "CNN, 32 images of 32 × 32": Program(convolutional, None, (32, 3, 32, 32), 10),
    "LSTM of width 128, 32 × 50 tokens": Program(
        partial(lstm, width=128, vocabulary=100), lstm_in_numpy, (50, 32), 100, True
    ),
}
