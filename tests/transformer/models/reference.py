"""The same transformer made of PyTorch's own encoder and decoder layers. It shares no code with ours."""

import math

import torch
from torch import nn


class Reference(nn.Module):
    def __init__(self, config):
        super().__init__()
        sizes = config.width, config.heads, config.feed_forward
        options = {"dropout": 0.0, "batch_first": True, "norm_first": config.norm == "pre"}
        last_norm = nn.LayerNorm if config.norm == "pre" else nn.Identity
        self.embedding = nn.Embedding(config.vocabulary_size, config.width)
        self.encoder = nn.ModuleList(nn.TransformerEncoderLayer(*sizes, **options) for _ in range(config.layers))
        self.decoder = nn.ModuleList(nn.TransformerDecoderLayer(*sizes, **options) for _ in range(config.layers))
        self.encoder_norm, self.decoder_norm = last_norm(config.width), last_norm(config.width)
        self.double()

    def embed(self, ids):
        width = self.embedding.embedding_dim
        table = torch.zeros(ids.shape[1], width, dtype=torch.float64)
        for position in range(len(table)):
            for column in range(0, width, 2):
                angle = position * math.exp(-math.log(10000) * column / width)
                table[position, column], table[position, column + 1] = math.sin(angle), math.cos(angle)
        return self.embedding(ids) * width**0.5 + table

    def loss(self, examples, label_smoothing):
        source = nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in examples], batch_first=True)
        target = nn.utils.rnn.pad_sequence([torch.tensor([2, *ids]) for _, ids in examples], batch_first=True)
        memory, x = self.embed(source), self.embed(target[:, :-1])
        for layer in self.encoder:
            memory = layer(memory, src_key_padding_mask=source == 0)
        memory = self.encoder_norm(memory)
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1)
        for layer in self.decoder:
            x = layer(x, memory, tgt_mask=future, memory_key_padding_mask=source == 0)
        logits = self.decoder_norm(x) @ self.embedding.weight.T
        return nn.functional.cross_entropy(logits.mT, target[:, 1:], ignore_index=0, label_smoothing=label_smoothing)


_SPELLINGS = {
    "self_attention.sublayer.output": "self_attn.out_proj",
    "cross_attention.sublayer.output": "multihead_attn.out_proj",
    "self_attention.sublayer.query.": "self_attn.in_proj_",
    "cross_attention.sublayer.query.": "multihead_attn.in_proj_",
    "feed_forward.sublayer.expand": "linear1",
    "feed_forward.sublayer.contract": "linear2",
    "self_attention.norm": "norm1",
    "cross_attention.norm": "norm2",
}


def in_pytorch_layout(arrays):
    """Our weights or gradients under PyTorch's names, with each query, key and value stacked into one."""
    converted = {}
    for name, array in arrays.items():
        if ".key." in name or ".value." in name:
            continue
        parts = (
            [arrays[name.replace("query", part)] for part in ("query", "key", "value")] if "query" in name else [array]
        )
        name = name.replace("feed_forward.norm", "norm2" if name.startswith("encoder") else "norm3")
        for ours, theirs in _SPELLINGS.items():
            name = name.replace(ours, theirs)
        converted[name] = torch.cat([torch.tensor(part) for part in parts])
    return converted
