"""GPT's and BERT's equations in PyTorch, a window at a time, with none of our code."""

import torch
from torch.nn import functional as F

from tests.transformer.models.equations import Equations


class StackEquations(Equations):
    def loss(self, windows, label_smoothing):
        logits = torch.cat([self.logits(window.ids) for window in windows])
        labels = torch.cat([torch.tensor(window.labels) for window in windows])
        return F.cross_entropy(logits, labels, label_smoothing=label_smoothing)

    def logits(self, ids):
        table = self.weights["embedding.weight"]
        x = table[ids] + self.weights["positions.weight"][: len(ids)]
        if self.kind == "bert":
            x = self.norm("embedding_norm", x + self.weights["segments.weight"][0])
        for layer in range(self.config.layers):
            x = self.residual(f"blocks.{layer}.self_attention", self.multi_head, x, causal=self.kind == "gpt")
            x = self.residual(f"blocks.{layer}.feed_forward", self.feed_forward, x)
        x = self.norm("norm", x) if self.config.norm == "pre" else x
        if self.kind == "gpt":
            return x @ table.T
        return self.norm("head_norm", F.gelu(self.linear("head", x))) @ table.T + self.weights["bias"]

    def norm(self, name, x):
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, x.shape[-1:], weight, bias, eps=1e-5 if self.kind == "gpt" else 1e-12)

    def feed_forward(self, name, x):
        hidden = F.gelu(self.linear(f"{name}.expand", x), approximate="tanh" if self.kind == "gpt" else "none")
        return self.linear(f"{name}.contract", hidden)
