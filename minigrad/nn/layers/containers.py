"""Lists and dicts whose items a Module can see. In a plain list or dict they would be neither trained nor saved."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from minigrad.core import Tensor
from minigrad.nn.module import Module, Role
from minigrad.nn.parameter import Parameter


class _Container(Module):
    """Items are the members of one role: modules here, parameters under _OfParameters."""

    _role: Role = "module"

    def _items(self) -> dict[str, Any]:
        return self._own_members(self._role)

    def _put(self, name: str, item: Any) -> None:
        self._register_member(name, item, self._role)

    def __len__(self) -> int:
        return len(self._items())


class _OfParameters(_Container):
    _role: Role = "parameter"

    def _put(self, name: str, item: Any) -> None:
        is_plain_tensor = isinstance(item, Tensor) and not isinstance(item, Parameter)
        super()._put(name, Parameter(item) if is_plain_tensor else item)

    def extra_repr(self) -> str:
        return "\n".join(
            f"  ({name}): Parameter containing: [{item.dtype} of size {'x'.join(map(str, item.shape))}]"
            for name, item in self._items().items()
            if item is not None
        )


class _List(_Container):
    """Items are named by their position: "0", "1", ..."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items().values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._part(dict(list(self._items().items())[index]))
        return getattr(self, self._name_at(index))

    def __setitem__(self, index: int, item: Any) -> None:
        self._put(self._name_at(index), item)

    def __delitem__(self, index: int | slice) -> None:
        items = list(self)
        del items[index]
        self._refill(items)

    def __add__(self, other: Iterable[Any]) -> Self:
        return self._part({}).extend([*self, *other])

    def __iadd__(self, other: Iterable[Any]) -> Self:
        return self.extend(other)

    def append(self, item: Any) -> Self:
        self._put(str(len(self)), item)
        return self

    def extend(self, items: Iterable[Any]) -> Self:
        for item in list(items):
            self.append(item)
        return self

    def insert(self, index: int, item: Any) -> Self:
        *items, item = self.append(item)  # a bad item is refused before anything has changed
        items.insert(index, item)
        return self._refill(items)

    def pop(self, key: int | slice) -> Any:
        item = self[key]
        del self[key]
        return item

    def _name_at(self, index: int) -> str:
        names = list(self._items())
        if not -len(names) <= operator.index(index) < len(names):
            raise IndexError(f"index {index} is out of range for a {type(self).__name__} of {len(names)}")
        return names[index]

    def _refill(self, items: list[Any]) -> Self:
        for name in self._items():
            delattr(self, name)
        return self.extend(items)

    def _part(self, items: dict[str, Any]) -> Self:
        """A container of the same kind that holds `items`."""
        return type(self)().extend(items.values())


class _Dict(_Container):
    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __contains__(self, key: str) -> bool:
        return key in self._items()

    def __getitem__(self, key: str) -> Any:
        return self._items()[key]

    def __setitem__(self, key: str, item: Any) -> None:
        self._put(key, item)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> Iterable[str]:
        return self._items().keys()

    def values(self) -> Iterable[Any]:
        return self._items().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._items().items()

    def update(self, items: Any) -> None:
        for key, item in dict(items).items():
            self[key] = item

    def pop(self, key: str) -> Any:
        item = self[key]
        delattr(self, key)
        return item

    def clear(self) -> None:
        for key in self:
            del self[key]


class Sequential(_List):
    """Layers applied one after another. Give it the layers, or one dict that names them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            for name, layer in layers[0].items():
                self.add_module(name, layer)
        else:
            self.extend(layers)

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input

    def _part(self, items: dict[str, Any]) -> Self:
        return type(self)(items)  # a slice keeps its layers' names


class ModuleList(_List):
    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _child_lines(self) -> list[str]:
        """Print a run of equal layers once, as "(0-5): 6 x Block(...)"."""
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines.append(f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}")
            start += count
        return lines


class ModuleDict(_Dict):
    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        self.update(modules or {})


class ParameterList(_OfParameters, _List):
    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


class ParameterDict(_OfParameters, _Dict):
    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | None = None) -> None:
        super().__init__()
        self.update(parameters or {})

    def update(self, items: Any) -> None:
        """PyTorch sorts the keys of a plain dict here, though not in a ModuleDict."""
        super().update(sorted(items.items()) if type(items) is dict else items)
