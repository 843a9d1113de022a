"""Where an array lives: NumPy holds those on the CPU, and CuPy those on the GPU."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from minigrad._refusals import refuse

Array: TypeAlias = Any  # a numpy.ndarray or a cupy.ndarray


class device:
    """`device("cpu")` or `device("cuda")`. A process uses one GPU."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        if name not in ("cpu", "cuda") or (number and not number.isdecimal()):
            raise RuntimeError(f"Unknown device {type!r}. Use 'cpu' or 'cuda'.")
        self.type, self.index = name, int(number) if number else index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}{'' if self.index is None else f', index={self.index}'})"


_HOST_TYPES = np.ndarray, np.generic  # arithmetic on a 0-d array gives a scalar
CPU, GPU = device("cpu"), device("cuda", 0)
Device: TypeAlias = device | str | int | None


def cupy() -> Any:
    """Import CuPy, on first use, and make sure that it has a GPU to work on."""
    try:
        import cupy
    except ImportError as error:
        raise RuntimeError(
            'CUDA needs CuPy. In a clone of minigrad, run `pip install ".[cuda13]"` or `pip install ".[cuda12]"`, '
            "to match the CUDA version that `nvidia-smi` shows. Or use the device 'cpu'."
        ) from error
    if not cupy.is_available():
        raise RuntimeError("CuPy finds no GPU. Check the NVIDIA driver with `nvidia-smi`, or use the device 'cpu'.")
    return cupy


def on_host(array: Array) -> bool:
    return isinstance(array, _HOST_TYPES)


def device_of(array: Array) -> device:
    return CPU if isinstance(array, _HOST_TYPES) else GPU


def library(where: Device) -> Any:
    """The module, numpy or cupy, that makes arrays on a device."""
    if where is None or where is CPU or device(where).type == "cpu":
        return np
    module = cupy()
    if device(where).index:
        refuse(f"a second GPU ('{where}')", "Use 'cuda', and choose the card by setting CUDA_VISIBLE_DEVICES.")
    return module


def full(shape: tuple[int, ...], value: Any, dtype: np.dtype, where: Device) -> Array:
    module = library(where)
    return module.zeros(shape, dtype) if type(value) is int and value == 0 else module.full(shape, value, dtype)


def move(array: Array, where: Device) -> Array:
    """The same values on a device: the array itself, if it is there already."""
    module = library(where)
    return to_host(array) if module is np else module.asarray(array)


# CuPy wraps a bad index around silently, and asking the GPU whether there was one would stall it. So the test runs
# on the GPU, its verdict waits here under its message, and it is read when some value has to be fetched anyway.
_verdicts: dict[str, Array] = {}


def check_range(indices: Array, low: int, high: int, what: str) -> None:
    """Raise IndexError unless low <= indices < high: at once on the CPU, and at the next fetch on the GPU."""
    allowed = f"it must be from {low} to {high - 1}" if high > low else "there is nothing to choose from"
    if device_of(indices) is GPU:
        message = f"An earlier {what} on the GPU was out of range: {allowed}. Run on the CPU to see where."
        _verdicts[message] = ((indices < low) | (indices >= high)).any() | _verdicts.get(message, False)
    elif indices.size and not (low <= indices.min() and indices.max() < high):
        bad = indices[(indices < low) | (indices >= high)][0]
        raise IndexError(f"The {what} {bad} is out of range: {allowed}.")


def to_host(array: Array) -> np.ndarray:
    """Fetch an array as NumPy. Every value that leaves the GPU passes through here."""
    if isinstance(array, np.ndarray):
        return array
    if _verdicts:
        waiting = {message: _verdicts.pop(message) for message in list(_verdicts)}
        flags: Array = np.stack(list(waiting.values()))
        for message, failed in zip(waiting, flags.get(), strict=True):
            if failed:
                raise IndexError(message)
    return array.get()
