"""What PyTorch keeps in `torch.utils`."""

from minigrad._refusals import missing_names
from minigrad.utils import data

__all__ = ["data"]

__getattr__ = missing_names(
    __name__,
    {
        "checkpoint": "Use a plain call of the function, which gives the same gradients and keeps more memory.",
        "tensorboard": "Use a list of the values, and matplotlib.",
    },
)
