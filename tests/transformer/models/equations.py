"""Every translator's equations in PyTorch, a sentence at a time: no batch, padding or cache, and none of our code."""

from collections import defaultdict

import torch
from torch.nn import functional as F

from tests.transformer.helpers import to_numpy


class Equations:
    def __init__(self, kind, model):
        self.kind, self.config = kind, model.config
        self.weights = {name: torch.tensor(to_numpy(x), requires_grad=True) for name, x in model.named_parameters()}
        self.looks = defaultdict(list)  # the attention weights, by layer

    def loss(self, examples, label_smoothing):
        logits = torch.cat([self.logits(source, [2, *target[:-1]]) for source, target in examples])
        labels = torch.tensor([token for _, target in examples for token in target])
        return F.cross_entropy(logits, labels, label_smoothing=label_smoothing)

    def logits(self, source, target):
        table = self.weights["embedding.weight"]
        if self.kind == "single-head":
            return self.linear("output", self.transformer(table[source], table[target]))
        scale = self.config.width**0.5
        return getattr(self, self.kind)(table[source] * scale, table[target] * scale) @ table.T

    def linear(self, name, x):
        return F.linear(x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def attend(self, name, query, key, value, causal=False):
        """All three are [heads, positions, width]."""
        q, k, root = query[:, :, None], key[:, None], key.shape[-1] ** 0.5
        scores = {
            "dot": lambda: (q * k).sum(-1),
            "scaled-dot": lambda: (q * k).sum(-1) / root,
            "bilinear": lambda: torch.einsum("hqi,ij,hkj->hqk", query, self.weights[f"{name}.key.weight"] / root, key),
            "cosine": lambda: F.cosine_similarity(q, k, dim=-1) * root,
            "additive": lambda: (
                torch.tanh(self.linear(f"{name}.query", q) + self.linear(f"{name}.key", k))
                @ self.weights[f"{name}.energy.weight"][0]
            ),
        }[self.config.score]()
        if causal:
            scores = scores + torch.full_like(scores, -torch.inf).triu(1)
        self.looks[name].append(scores.softmax(-1).detach().numpy())
        return scores.softmax(-1) @ value

    def transformer(self, x, y):
        x, y = x + self.positions(len(x)), y + self.positions(len(y))
        for layer in range(self.config.layers):
            x = self.residual(f"encoder.{layer}.self_attention", self.multi_head, x)
            x = self.residual(f"encoder.{layer}.feed_forward", self.feed_forward, x)
        x = self.norm("encoder_norm", x) if self.config.norm == "pre" else x
        for layer in range(self.config.layers):
            y = self.residual(f"decoder.{layer}.self_attention", self.multi_head, y, causal=True)
            y = self.residual(f"decoder.{layer}.cross_attention", self.multi_head, y, memory=x)
            y = self.residual(f"decoder.{layer}.feed_forward", self.feed_forward, y)
        return self.norm("decoder_norm", y) if self.config.norm == "pre" else y

    def positions(self, length):
        rates = 1e-4 ** (torch.arange(0, self.config.width, 2).double() / self.config.width)
        angles = torch.outer(torch.arange(length).double(), rates)
        return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)

    def residual(self, name, sublayer, x, **options):
        if self.config.norm == "pre":
            return x + sublayer(f"{name}.sublayer", self.norm(f"{name}.norm", x), **options)
        return self.norm(f"{name}.norm", x + sublayer(f"{name}.sublayer", x, **options))

    def norm(self, name, x):
        if self.config.norm == "plain":
            deviation, mean = torch.std_mean(x, -1, keepdim=True)
            return (x - mean) / deviation
        return F.layer_norm(x, x.shape[-1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def feed_forward(self, name, x):
        return self.linear(f"{name}.contract", self.linear(f"{name}.expand", x).relu())

    def multi_head(self, name, x, memory=None, causal=False):
        memory, heads = x if memory is None else memory, self.config.heads
        inputs = {"query": x, "key": memory, "value": memory}
        parts = [torch.stack(self.linear(f"{name}.{part}", z).chunk(heads, -1)) for part, z in inputs.items()]
        mixed = torch.cat(list(self.attend(f"{name}.score", *parts, causal)), -1)
        return mixed if self.kind == "single-head" and heads == 1 else self.linear(f"{name}.output", mixed)

    def bahdanau(self, x, y):
        rightward, leftward = self.network("rightward", x)[0], self.network("leftward", x.flip(0))[0].flip(0)
        memory, summary = torch.cat([rightward, leftward], -1), torch.cat([rightward[-1], leftward[0]])
        first, state = self.first_state(summary)
        s, outputs = first[-1:], []
        for token in y[:, None]:
            context = self.context(s, memory, summary)
            s, state = self.network("decoder", torch.cat([token, context], -1), state)
            outputs.append(self.linear("readout", torch.cat([s, token, context], -1)).view(1, 2, -1).amax(1))
        return torch.cat(outputs)

    def luong(self, x, y):
        memory = self.network("encoder", x.flip(0))[0].flip(0)
        h, _ = self.network("decoder", y, self.first_state(memory[0])[1])
        return 3 * self.linear("readout", torch.cat([self.context(h, memory, memory[0]), h], -1)).tanh()

    def first_state(self, summary):
        first = self.linear("bridge", summary).tanh().view(self.config.layers, -1)
        return first, (first, torch.zeros_like(first)) if self.config.cell == "lstm" else first

    def context(self, query, memory, summary):
        if self.config.score == "none":
            return summary.repeat(len(query), 1)
        return self.attend("score", query[None], memory[None], memory[None])[0]

    def network(self, name, x, state=None):
        weights = {key.removeprefix(f"{name}."): w for key, w in self.weights.items() if key.startswith(f"{name}.")}
        sizes = x.shape[-1], weights["weight_hh_l0"].shape[1], self.config.layers
        network = getattr(torch.nn, self.config.cell.upper())(*sizes).double()
        return torch.func.functional_call(network, weights, (x, state), strict=True)
