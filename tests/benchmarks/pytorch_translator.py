"""Our translator and its training step, as one would write them for speed in PyTorch.

It has fused attention and fused AdamW, makes its sinusoids once, and like ours scores no padding. Its weights have our
names. PyTorch's own `nn.Transformer` would be a different and slower model, with dropout in two more places.
"""

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from transformer.layers import sinusoids
from transformer.text import PAD, START


class Attention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.heads = config.heads
        self.query, self.key, self.value, self.output = (nn.Linear(config.width, config.width) for _ in range(4))

    def forward(self, x, memory=None, **masking):
        memory = x if memory is None else memory
        parts = self.query(x), self.key(memory), self.value(memory)
        heads = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        return self.output(F.scaled_dot_product_attention(*heads, **masking).transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.expand = nn.Linear(config.width, config.feed_forward)
        self.contract = nn.Linear(config.feed_forward, config.width)

    def forward(self, x):
        return self.contract(F.relu(self.expand(x)))


class Residual(nn.Module):
    def __init__(self, sublayer, config):
        super().__init__()
        self.sublayer, self.norm, self.dropout = (
            sublayer(config),
            nn.LayerNorm(config.width),
            nn.Dropout(config.dropout),
        )
        self.norm_first = config.norm == "pre"

    def forward(self, x, **context):
        if self.norm_first:
            return x + self.dropout(self.sublayer(self.norm(x), **context))
        return self.norm(x + self.dropout(self.sublayer(x, **context)))


class Translator(nn.Module):
    def __init__(self, config):
        super().__init__()

        def stack(**sublayers):
            blocks = ({name: Residual(kind, config) for name, kind in sublayers.items()} for _ in range(config.layers))
            return nn.ModuleList(map(nn.ModuleDict, blocks))

        self.embedding, self.dropout = nn.Embedding(config.vocabulary_size, config.width), nn.Dropout(config.dropout)
        self.encoder = stack(self_attention=Attention, feed_forward=FeedForward)
        self.decoder = stack(self_attention=Attention, cross_attention=Attention, feed_forward=FeedForward)
        last_norm = nn.LayerNorm if config.norm == "pre" else nn.Identity
        self.encoder_norm, self.decoder_norm = last_norm(config.width), last_norm(config.width)
        self.register_buffer("sinusoids", torch.tensor(sinusoids(0, 512, config.width)).float(), persistent=False)

    def embed(self, ids):
        return self.dropout(self.embedding(ids) * self.embedding.embedding_dim**0.5 + self.sinusoids[: ids.shape[1]])

    def loss(self, batch, label_smoothing=0.0):
        source, target, positions, labels = batch
        memory, x, keep_mask = self.embed(source), self.embed(target), (source != PAD)[:, None, None, :]
        for block in self.encoder:
            memory = block.feed_forward(block.self_attention(memory, attn_mask=keep_mask))
        memory = self.encoder_norm(memory)
        for block in self.decoder:
            x = block.self_attention(x, is_causal=True)
            x = block.feed_forward(block.cross_attention(x, memory=memory, attn_mask=keep_mask))
        x = self.decoder_norm(x).flatten(0, 1).index_select(0, positions)
        return F.cross_entropy(F.linear(x, self.embedding.weight), labels, label_smoothing=label_smoothing)


def build(config, weights, device="cpu"):
    """The model, with these NumPy weights, and its optimiser."""
    model = Translator(config).to(device)
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    matrices, vectors = ([weight for weight in model.parameters() if weight.ndim == ndim] for ndim in (2, 1))
    groups = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    return model, torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.1, fused=True)


def make_batch(examples, device="cpu"):
    source = pad_sequence([torch.tensor(ids) for ids, _ in examples], batch_first=True, padding_value=PAD)
    target = pad_sequence([torch.tensor([START, *ids]) for _, ids in examples], batch_first=True, padding_value=PAD)
    labels = target[:, 1:].flatten()
    [positions] = (labels != PAD).nonzero(as_tuple=True)
    return [ids.to(device) for ids in (source, target[:, :-1], positions, labels[positions])]


def train_step(model, optimizer, batch, rate, label_smoothing):
    optimizer.zero_grad()
    loss = model.loss(batch, label_smoothing)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    for group in optimizer.param_groups:
        group["lr"] = rate
    optimizer.step()
    return loss.item()
