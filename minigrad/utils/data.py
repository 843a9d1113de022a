"""Datasets, and a loader that serves them in batches."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from minigrad._refusals import missing_names, public, refuse
from minigrad.backend.dtypes import float64
from minigrad.core import Tensor
from minigrad.ops.creation import as_tensor
from minigrad.ops.join import stack
from minigrad.ops.sampling import Generator, randperm

__all__ = ["DataLoader", "Dataset", "Subset", "TensorDataset", "default_collate", "random_split"]

__getattr__ = missing_names(
    __name__,
    {
        "ConcatDataset": "Use a list of the examples of all the datasets.",
        "IterableDataset": "Use a Dataset with __len__ and __getitem__, or a generator of batches.",
        "RandomSampler": "Use DataLoader(shuffle=True).",
        "SequentialSampler": "Use DataLoader(shuffle=False).",
        "SubsetRandomSampler": "Use DataLoader(Subset(dataset, indices), shuffle=True).",
        "WeightedRandomSampler": "Pass sampler=minigrad.multinomial(weights, count, replacement=True).tolist().",
    },
)

Example = TypeVar("Example", covariant=True)


class Dataset(Generic[Example]):
    """A subclass defines `__len__` and `__getitem__`. Anything else that has those two, such as a list, works too."""

    def __getitem__(self, index: Any) -> Example:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Example i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"Size mismatch between tensors: each needs one row per example, got {lengths} rows")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[Any]):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[[self.indices[i] for i in index] if isinstance(index, list) else self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


@public
def random_split(dataset: Any, lengths: Sequence[float], generator: Generator | None = None) -> list[Subset]:
    """Deal the examples into subsets of the given sizes, or of the given fractions if those add up to 1."""
    total, sizes = len(dataset), [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * fraction) for fraction in lengths]
        for i in range(total - sum(sizes)):  # what rounding left over
            sizes[i % len(sizes)] += 1
    if sum(sizes) != total or min(sizes) < 0:
        raise ValueError(f"lengths {list(lengths)} must add up to the {total} examples, or to 1")
    order = iter(randperm(total, generator=generator).tolist())
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]


def default_collate(batch: Sequence[Any]) -> Any:
    """Turn a list of examples into one example of the same structure, whose tensors have a new first dimension."""
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, np.ndarray | np.generic):
        return stack([as_tensor(array) for array in batch])
    if isinstance(first, int | float):
        return as_tensor(batch, dtype=float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, Sequence):
        if any(len(example) != len(first) for example in batch):
            raise RuntimeError("the examples in a batch differ in length: pad them in a collate_fn of your own")
        fields = [default_collate(field) for field in zip(*batch, strict=True)]
        return first._make(fields) if hasattr(first, "_make") else fields  # a named tuple keeps its names
    raise TypeError(f"cannot batch a {type(first).__name__}: return tensors, arrays or numbers, or pass a collate_fn")


class DataLoader:
    """Each pass gives the dataset in batches: in order, freshly shuffled, or at the indices that `sampler` yields."""

    @public
    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool | None = None,
        sampler: Iterable[int] | None = None,
        *,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        generator: Generator | None = None,
    ) -> None:
        if num_workers or pin_memory:
            refuse("DataLoader with num_workers or pin_memory", "Leave them out: the batches are the same.")
        if batch_size is None:
            refuse("DataLoader(batch_size=None)", "Loop over the dataset itself.")
        if not isinstance(batch_size, int) or isinstance(batch_size, bool) or batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, got {batch_size!r}")
        if shuffle and sampler is not None:
            raise ValueError("shuffle and sampler both choose the order: pass only one of them")
        if shuffle and len(dataset) == 0:
            raise ValueError("the dataset is empty, so there is nothing to shuffle")
        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.collate_fn, self.generator = collate_fn or default_collate, generator
        self.sampler: Any = _Indices(dataset, bool(shuffle), generator) if sampler is None else sampler

    def __iter__(self) -> Iterator[Any]:
        order = iter(self.sampler)
        while indices := list(itertools.islice(order, self.batch_size)):
            if len(indices) == self.batch_size or not self.drop_last:
                yield self.collate_fn([self.dataset[index] for index in indices])

    def __len__(self) -> int:
        batches = len(self.sampler) / self.batch_size
        return math.floor(batches) if self.drop_last else math.ceil(batches)


class _Indices:
    """Every index of a dataset once. Its length is read on each pass, since a dataset may grow."""

    def __init__(self, dataset: Any, shuffle: bool, generator: Generator | None) -> None:
        self.dataset, self.shuffle, self.generator = dataset, shuffle, generator

    def __iter__(self) -> Iterator[int]:
        return iter(randperm(len(self), generator=self.generator).tolist() if self.shuffle else range(len(self)))

    def __len__(self) -> int:
        return len(self.dataset)
