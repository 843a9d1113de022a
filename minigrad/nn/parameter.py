"""The tensors that a module learns."""

from typing import Any

from minigrad.core import Tensor
from minigrad.ops.creation import empty

__all__ = ["Parameter"]


class Parameter(Tensor):
    """A leaf tensor that a Module lists in `parameters()` once it is assigned to one of its attributes.

    It shares the memory of `data` but none of its history.
    """

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        if data is None:
            data = empty(0)
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter needs a Tensor, not {type(data).__name__}: write Parameter(minigrad.tensor(x))")
        super().__init__(data)
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        """Copy the values and, as PyTorch does, leave the gradient behind."""
        return type(self)(self.detach().clone(), self.requires_grad)
