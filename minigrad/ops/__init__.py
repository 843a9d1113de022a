"""Everything that can be done to a tensor, by family.

Each file begins with its primitives: an `Op` for each piece of mathematics that needs a gradient of its own. Below
them stand PyTorch's functions, which check their arguments and are composed from those primitives.
"""

from minigrad.ops import creation, gradients, inplace

__all__ = ["creation", "gradients", "inplace"]
