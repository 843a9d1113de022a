"""The key-value cache: what a decoder remembers, so that each new token costs one position and not all of them."""

from dataclasses import dataclass, field

from minigrad import Tensor, nn


@dataclass
class Cache:
    """The keys and values that each attention layer has made for the `length` positions decoded so far."""

    length: int = 0
    keys: dict[nn.Module, Tensor] = field(default_factory=dict)  # each [batch, heads, length, width / heads]
    values: dict[nn.Module, Tensor] = field(default_factory=dict)

    def select(self, rows: Tensor) -> "Cache":
        """Keep these rows of the batch, in this order: a beam search drops some and repeats others."""
        keys = {layer: key[rows] for layer, key in self.keys.items()}
        values = {layer: value[rows] for layer, value in self.values.items()}
        return Cache(self.length, keys, values)
