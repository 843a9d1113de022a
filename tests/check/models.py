"""Models to check. The transformer is written once for both libraries."""

import numpy as np


def transformer(lib, *, vocabulary=11, width=8, heads=2, layers=2, dropout=0.1):
    nn = lib.nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
            self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
            self.dropout = nn.Dropout(dropout)

        def forward(self, x):
            parts = self.project(self.first_norm(x)).chunk(3, -1)
            query, key, value = (part.reshape(*x.shape[:2], heads, -1).transpose(1, 2) for part in parts)
            attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + self.dropout(self.merge(attended.transpose(1, 2).reshape(x.shape)))
            return x + self.dropout(self.mlp(self.second_norm(x)))

    blocks = [Block() for _ in range(layers)]
    return nn.Sequential(nn.Embedding(vocabulary, width), *blocks, nn.LayerNorm(width), nn.Linear(width, vocabulary))


def tokens(lib, *, vocabulary=11, batch=2, length=5):
    return lib.tensor(np.random.default_rng(0).integers(vocabulary, size=(batch, length)))
