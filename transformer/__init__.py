"""Attention models that learn to translate, write and fill in blanks, built on minigrad.

Each name is imported when it is first used, so that `transformer --help` answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transformer.checkpoints import export, load, save
    from transformer.demo import run_demo
    from transformer.errors import InputError
    from transformer.evaluation import evaluate
    from transformer.filler import Filler
    from transformer.looking import draw_attention
    from transformer.settings import PRESETS, Settings
    from transformer.text import read_dataset, read_parallel, read_text, read_words
    from transformer.training import train
    from transformer.translator import Translator
    from transformer.writer import Writer

__all__ = [
    "PRESETS",
    "Filler",
    "InputError",
    "Settings",
    "Translator",
    "Writer",
    "draw_attention",
    "evaluate",
    "export",
    "load",
    "read_dataset",
    "read_parallel",
    "read_text",
    "read_words",
    "run_demo",
    "save",
    "train",
]

_MODULES = {
    "errors": ["InputError"],
    "settings": ["PRESETS", "Settings"],
    "text": ["read_dataset", "read_parallel", "read_text", "read_words"],
    "translator": ["Translator"],
    "writer": ["Writer"],
    "filler": ["Filler"],
    "checkpoints": ["export", "load", "save"],
    "evaluation": ["evaluate"],
    "looking": ["draw_attention"],
    "training": ["train"],
    "demo": ["run_demo"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"transformer.{module}"), name)
    raise AttributeError(f"module 'transformer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
