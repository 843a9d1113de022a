"""All of backpropagation. Read it in this order:

tensor.py   an array that remembers where it came from
graph.py    what it remembers: nodes and edges
op.py       how a computation adds a node
rules.py    how it reads which values a gradient will need
walk.py     how gradients flow back through the nodes
mode.py     when nothing is recorded, and who is watching

Tensor's methods are ops, and ops make Tensors, so each needs the other. The knot is tied here: tensor.py imports
the ops, and they reach `core.Tensor` and `core.wrap` through this module, only when they are called.
"""

from minigrad.core.mode import Observer, mode
from minigrad.core.op import Op
from minigrad.core.tensor import Tensor, wrap
from minigrad.core.walk import backward, gradients

__all__ = ["Observer", "Op", "Tensor", "backward", "gradients", "mode", "wrap"]
