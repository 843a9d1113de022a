"""Streams of random numbers. Each thread has its own, so threads never disturb one another's draws."""

import math
import threading

import numpy as np

from minigrad.backend.devices import Array, Device, library


class Stream:
    """A seeded source of random numbers whose state can be saved as bytes."""

    def __init__(self, seed: int | None, thread: int = 0) -> None:
        self.restart(seed, thread)

    def restart(self, seed: int | None, thread: int = 0) -> None:
        self.seed = int(np.random.default_rng().integers(2**63)) if seed is None else int(seed) % 2**64
        self.numpy = np.random.Generator(np.random.SFC64([self.seed, thread]))

    def get_state(self) -> np.ndarray:
        state = self.numpy.bit_generator.state
        words = [*state["state"]["state"].tolist(), state["has_uint32"], state["uinteger"], self.seed]
        return np.array(words, "<u8").view(np.uint8)

    def set_state(self, data: np.ndarray) -> None:
        if data.dtype != np.uint8 or data.shape != self.get_state().shape:
            raise RuntimeError("This is not a random state. Pass what get_rng_state() or get_state() returned.")
        *words, has_spare, spare, self.seed = data.copy().view("<u8").tolist()
        state = {"state": {"state": np.array(words, np.uint64)}, "has_uint32": has_spare, "uinteger": spare}
        self.numpy.bit_generator.state = {"bit_generator": "SFC64", **state}

    def keep_mask(self, shape: tuple[int, ...], drop: float, where: Device) -> Array:
        """Booleans that are False with probability `drop`, drawn on the device that will use them."""
        module = library(where)
        if module is not np:  # CuPy cannot save a generator's state, so each draw is seeded from ours
            return module.random.default_rng(int(self.numpy.integers(2**63))).random(shape, np.float32) >= drop
        count = math.prod(shape)  # 16 bits decide each element: four for the price of one draw
        bits = self.numpy.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
        return (bits[:count] >= round(drop * 2**16)).reshape(shape)


class _PerThread(threading.local):
    stream: Stream | None = None


_current = _PerThread()
_seed: int | None = None
_threads = 0  # how many have begun a stream since the seed was set


def default_stream() -> Stream:
    """This thread's stream. A new thread's follows from the last seed, and differs from every other thread's."""
    global _threads
    if _current.stream is None:
        _threads += 1
        _current.stream = Stream(_seed, _threads)
    return _current.stream


def reseed(seed: int) -> None:
    global _seed, _threads
    _seed, _threads, _current.stream = seed, 0, Stream(seed)
