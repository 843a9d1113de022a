"""A model as a folder: JSON, a tokenizer and safetensors. Nothing in it is ever run or unpickled."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import minigrad
from transformer.errors import InputError, require_choice, require_whole
from transformer.models import KINDS, Config, build_model
from transformer.text import Tokenizer
from transformer.translator import Translator

FORMAT, VERSION = "minigrad-transformer", 1
CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
STATE, METRICS, LOSS_PLOT = "training.safetensors", "metrics.csv", "loss.png"  # what a run adds


def save(translator: Translator, folder: str | Path, overwrite: bool = False) -> None:
    """Write a folder that `load` opens."""
    folder = Path(folder)
    if not overwrite:
        require_no_model(folder)
    folder.mkdir(parents=True, exist_ok=True)
    [kind] = [name for name, model in KINDS.items() if type(translator.model) is model]
    config = {"format": FORMAT, "version": VERSION, "model": kind, "sizes": asdict(translator.model.config)}
    config["longest_target"] = translator.longest_target

    # The config goes first and comes back last, so that halves of two different models never pass for a whole one.
    for name in (CONFIG, STATE):
        (folder / name).unlink(missing_ok=True)
    write_atomically(folder / TOKENIZER, translator.tokenizer.to_json())
    minigrad.save(translator.model.state_dict(), folder / WEIGHTS)
    write_atomically(folder / CONFIG, json.dumps(config, indent=2) + "\n")


def load(folder: str | Path, device: str = "cpu") -> Translator:
    """Open a folder that `train` or `save` wrote."""
    folder = Path(folder)
    require_device(device)
    if not (folder / CONFIG).is_file():
        problem = f"it has no {CONFIG}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a model: {problem}. Give the folder that `transformer train --out` wrote.")

    with reading(folder / CONFIG):
        saved = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
        require_format(saved)
        require_choice("model", saved["model"], KINDS)
        kind, config, longest_target = saved["model"], Config(**saved["sizes"]), saved["longest_target"]
        require_whole("longest_target", longest_target, least=0, most=10_000)

    with reading(folder / TOKENIZER):
        tokenizer = Tokenizer.from_json((folder / TOKENIZER).read_text(encoding="utf-8"))
        if len(tokenizer) != config.vocabulary_size:
            raise InputError(f"It has {len(tokenizer):,} tokens, but {CONFIG} says {config.vocabulary_size:,}.")

    with reading(folder / WEIGHTS):
        weights = minigrad.load(folder / WEIGHTS)
        # Compared before building, so that a config can never ask for more memory than its weights take on disk.
        found, wanted = sum(weight.numel() for weight in weights.values()), KINDS[kind].count_parameters(config)
        if found != wanted:
            raise InputError(f"It holds {found:,} numbers, but the sizes in {CONFIG} need {wanted:,}.")
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise InputError("Some of its weights are NaN or infinite.")
        model = build_model(kind, config)
        model.load_state_dict(weights)
    return Translator(model.to(device).eval(), tokenizer, longest_target)


def require_no_model(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a model is a folder. Choose another name.")
    for name in (CONFIG, TOKENIZER, WEIGHTS, STATE, METRICS, LOSS_PLOT):
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds a model or part of one ({name}). Choose another folder, "
                "or add --overwrite to replace it or --resume to go on training it."
            )


def require_device(device: str) -> None:
    try:
        minigrad.zeros(1, device=device)
    except (RuntimeError, ValueError, ImportError, AssertionError) as error:
        raise InputError(f"Cannot use the device {device!r}: {error}") from None


def require_format(saved: object) -> None:
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError("It was not written by `transformer train`, and models from other programs cannot be opened.")
    require_whole("version", saved["version"])
    if saved["version"] > VERSION:
        raise InputError(f"It has format version {saved['version']}, newer than this release's. Upgrade minigrad.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in here is the file's fault, and is reported as such."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use {path}. {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Copy the whole folder again.") from None
    except (OSError, MemoryError):
        raise
    except Exception as error:  # `tokenizers` raises nothing narrower.
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{path} is damaged or cut short ({reason:.300}). Copy it again.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write beside the file, then rename: if the process dies or the disk fills, the old file is still whole."""
    draft = path.with_name(f".{path.name}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
