"""Random tensors. They are drawn on the CPU, so a seed gives the same numbers on every device (but not PyTorch's)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad import backend, core
from minigrad._refusals import public
from minigrad.backend import dtypes, streams
from minigrad.backend.devices import Device
from minigrad.ops.arguments import sizes
from minigrad.ops.creation import Dtype, leaf, like, numpy_dtype
from minigrad.ops.inplace import copy_
from minigrad.ops.promotion import Operand, promote, require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Generator:
    """A stream of random numbers of your own, which other draws do not disturb."""

    def __init__(self, device: Device = None) -> None:
        self.device = backend.device("cpu" if device is None else device)
        self._stream = streams.Stream(0)

    def manual_seed(self, seed: int) -> Self:
        self._stream.restart(seed)
        return self

    def initial_seed(self) -> int:
        return self._stream.seed

    def get_state(self) -> Tensor:
        return core.wrap(self._stream.get_state())

    def set_state(self, new_state: Tensor) -> Self:
        self._stream.set_state(new_state.numpy())
        return self


def _default_generator() -> Generator:
    generator = Generator()
    generator._stream = streams.default_stream()
    return generator


def manual_seed(seed: int) -> Generator:
    """Make all later draws repeatable, on every device."""
    streams.reseed(seed)
    return _default_generator()


def initial_seed() -> int:
    return _default_generator().initial_seed()


def get_rng_state() -> Tensor:
    """The state of this thread's random numbers, for every device, as bytes."""
    return _default_generator().get_state()


def set_rng_state(new_state: Tensor) -> None:
    _default_generator().set_state(new_state)


def _source(generator: Generator | None) -> np.random.Generator:
    return (streams.default_stream() if generator is None else generator._stream).numpy


def _float_dtype(dtype: Dtype) -> Any:
    if numpy_dtype(dtype).kind != "f":
        raise RuntimeError(f"These random numbers are floating-point, not {dtype}. For integers, use randint.")
    return numpy_dtype(dtype)


@public
def rand(
    *shape: Any,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    dtype: Dtype = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Uniform on [0, 1)."""
    return leaf(_source(generator).random(sizes(shape, size), _float_dtype(dtype)), dtype, device, requires_grad)


@public
def randn(
    *shape: Any,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    dtype: Dtype = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normal, with mean 0 and variance 1."""
    values = _source(generator).standard_normal(sizes(shape, size), _float_dtype(dtype))
    return leaf(values, dtype, device, requires_grad)


rand_like, randn_like = like(rand), like(randn)


@public
def randint(
    low: Any = 0,
    high: Any = None,
    size: Any = None,
    *,
    generator: Generator | None = None,
    dtype: Dtype = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """randint(high, size) or randint(low, high, size): whole numbers from low up to, but not including, high."""
    if size is None or high is None:
        low, high, size = 0, low, high if size is None else size
    if not isinstance(size, tuple | list):
        raise TypeError("randint needs a size, as in randint(0, 10, (3,)).")
    if low >= high:
        raise RuntimeError(f"randint needs low < high, but got {low} and {high}.")
    return leaf(_source(generator).integers(low, high, sizes([size])), dtype or dtypes.int64, device, requires_grad)


@public
def randperm(n: int, *, generator: Generator | None = None, dtype: Dtype = None, device: Device = None) -> Tensor:
    return leaf(_source(generator).permutation(sizes([n])[0]), dtype or dtypes.int64, device, False)


@public
def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    dtype: Dtype = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sample, through which no gradient flows. For one that has a gradient, write mean + std * randn(...)."""
    centre, spread = (x.detach() if isinstance(x, core.Tensor) else float(x) for x in (mean, std))
    if (spread < 0).any() if isinstance(spread, core.Tensor) else spread < 0:
        raise RuntimeError("A standard deviation cannot be negative.")
    model = promote(centre, spread)[0] + spread
    noise = randn(
        model.shape if size is None else size,
        generator=generator,
        dtype=dtype or model.dtype,
        device=model.device if device is None else device,
    )
    return (centre + spread * noise).requires_grad_(requires_grad)


@public
def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """1 with each element's probability, and otherwise 0."""
    if not ((input >= 0) & (input <= 1)).all():
        raise RuntimeError("Probabilities must lie between 0 and 1.")
    return (rand_like(input, generator=generator) < input).to(input.dtype)


@public
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Draw positions from each row, in proportion to its weights."""
    require_floats("multinomial", input)
    if input.ndim not in (1, 2) or num_samples < 1 or (num_samples > input.shape[-1] and not replacement):
        raise RuntimeError(
            f"Cannot draw {num_samples} samples from weights of shape {list(input.shape)}. It takes 1 or 2 dimensions "
            "and, without replacement=True, at most as many samples as there are weights in a row."
        )
    weights, source = np.atleast_2d(backend.to_host(input._array)).astype(np.float64), _source(generator)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(-1).all()):
        raise RuntimeError("The weights hold inf, NaN, a negative number, or a row of zeros. For logits, use softmax.")
    if replacement:
        draws = np.array([source.choice(len(row), num_samples, p=row / row.sum()) for row in weights])
    else:  # a race in which each position arrives after an exponential wait, at a rate that is its weight
        draws = np.argsort(-weights / source.exponential(size=weights.shape), axis=-1)[:, :num_samples]
    return leaf(draws.reshape(*input.shape[:-1], num_samples), dtypes.int64, input.device, False)


@public
def uniform_(input: Tensor, a: float = 0.0, b: float = 1.0, /, *, generator: Generator | None = None) -> Tensor:
    if a > b:
        raise RuntimeError(f"uniform_ needs its lower bound first, but got {a} and {b}.")
    return copy_(input, rand_like(input, generator=generator) * (b - a) + a)


@public
def normal_(input: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    return copy_(input, normal(mean, std, input.shape, generator=generator, dtype=input.dtype))


@public
def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    chance = p.expand(input.shape) if isinstance(p, core.Tensor) else leaf(np.full(input.shape, p), None, None, False)
    return copy_(input, bernoulli(chance, generator=generator))


@public
def random_(input: Tensor, a: int, b: int | None = None, /, *, generator: Generator | None = None) -> Tensor:
    """random_(high) or random_(low, high), as randint."""
    return copy_(input, randint(a, b, input.shape, generator=generator))
