"""The error that the command line shows without a traceback, and the checks of values that raise it."""

import math
from collections.abc import Collection


class InputError(ValueError):
    """Something is wrong with what the user gave. The message names the cause and the cure."""


def require_whole(name: str, value: object, least: int = 1, most: int = 10**9) -> None:
    if not (type(value) is int and least <= value <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def require_positive(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InputError(f"{name} must be a number above 0, not {value!r}.")


def require_fraction(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 <= value < 1):
        raise InputError(f"{name} must be at least 0 and less than 1, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")
