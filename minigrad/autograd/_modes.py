"""Switching the recording of ops off and on, for a `with` block or a decorated function, in this thread."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from minigrad.core.mode import mode, recording


def is_grad_enabled() -> bool:
    return mode.grad_enabled


class _GradMode:
    enabled: bool

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if args and callable(args[0]):  # @no_grad, without its brackets
            return cls()(args[0])
        self = super().__new__(cls)
        self._before = []
        return self

    _before: list[bool]

    def __enter__(self) -> None:
        self._before.append(mode.grad_enabled)
        mode.grad_enabled = self.enabled

    def __exit__(self, *error: object) -> None:
        mode.grad_enabled = self._before.pop()

    def __call__(self, function: Callable[..., Any]) -> Any:
        if not inspect.isgeneratorfunction(function):
            return recording(self.enabled)(function)

        @functools.wraps(function)
        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:  # the caller keeps its own mode
            generator, sent = function(*args, **kwargs), None
            try:
                while True:
                    sent = yield recording(self.enabled)(generator.send)(sent)
            except StopIteration as stop:
                return stop.value
            finally:
                recording(self.enabled)(generator.close)()

        return generate


class no_grad(_GradMode):
    """Record nothing: for evaluating a model, and for updating its parameters by hand."""

    enabled = False


class enable_grad(_GradMode):
    """Record again, inside no_grad."""

    enabled = True


class inference_mode(_GradMode):
    """The same as no_grad, here."""

    def __init__(self, mode: bool = True) -> None:
        self.enabled = not mode


class set_grad_enabled(_GradMode):
    """Takes effect at once, so it also works as a plain call."""

    def __init__(self, enabled: bool, /) -> None:
        self.enabled = bool(enabled)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Any:
        self.__exit__()
        return super().__call__(function)
