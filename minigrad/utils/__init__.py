"""What PyTorch keeps in `torch.utils`."""

from minigrad._refusals import missing_names
from minigrad.utils import checkpoint, data

__all__ = ["checkpoint", "data"]

__getattr__ = missing_names(__name__, {"tensorboard": "Use a list of the values, and matplotlib."})
