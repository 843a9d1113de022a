"""A transformer that learns to translate, built on minigrad.

Each name is imported when it is first used, so that `transformer --help` answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transformer.checkpoints import load, save
    from transformer.demo import run_demo
    from transformer.errors import InputError
    from transformer.evaluation import evaluate
    from transformer.settings import PRESETS, Settings
    from transformer.text import read_dataset, read_parallel, read_words
    from transformer.training import train
    from transformer.translator import Translator

__all__ = [
    "PRESETS",
    "InputError",
    "Settings",
    "Translator",
    "evaluate",
    "load",
    "read_dataset",
    "read_parallel",
    "read_words",
    "run_demo",
    "save",
    "train",
]

_MODULES = ["errors", "settings", "text", "translator", "checkpoints", "evaluation", "training", "demo"]  # light first


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"transformer.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module 'transformer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
