"""Positional encoding (section 3.5). Attention alone cannot tell the order of its inputs."""

import numpy as np
from numpy.typing import NDArray


def sinusoids(first: int, length: int, width: int) -> NDArray[np.float64]:
    """PE[p, 2i] = sin(p / 10000^(2i / width)), and PE[p, 2i + 1] is the cosine, for positions p from `first` on."""
    position = np.arange(first, first + length)[:, None]  # [length, 1]
    column = np.arange(width)
    angle = position / 10000 ** (2 * (column // 2) / width)  # [length, width]
    return np.where(column % 2 == 0, np.sin(angle), np.cos(angle))
