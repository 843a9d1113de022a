"""`train`: set up a new run or take up a saved one, and see it through."""

import time
from collections.abc import Iterable
from dataclasses import asdict, fields
from itertools import chain
from pathlib import Path
from typing import Any

import minigrad
from transformer import checkpoints, ranks
from transformer.checkpoints import STATE
from transformer.errors import InputError
from transformer.models import Config, build_model
from transformer.settings import DURATIONS, Settings, choose_settings
from transformer.text import Corpus, Pair, Tokenizer
from transformer.training.data import fingerprint, hold_out, unknown_share
from transformer.training.loop import fit
from transformer.training.progress import say
from transformer.training.run import Run
from transformer.training.schedule import Clock
from transformer.translator import Translator


def train(
    pairs: Iterable[Pair],
    out: str | Path,
    *,
    validation: Iterable[Pair] | None = None,
    preset: str | None = None,
    vocabulary: Iterable[str] | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    started: float | None = None,
    **changes: Any,
) -> Translator:
    """Train a translator on (source, target) pairs, save it in the folder `out`, and return it with its best weights.

    `changes` are fields of `Settings`, such as `minutes=10` or `width=64`, laid over the preset. `vocabulary` is a list
    of words for a word tokenizer. `minutes` count from this call, or from `started` (by `time.monotonic`).
    """
    folder, clock = Path(out), Clock(time.monotonic() if started is None else started)
    ranks.join()
    checkpoints.require_device(device)
    if changes.get("workers") is not None and minigrad.device(device).type != "cpu":
        raise InputError("--workers shares a batch among a CPU's cores, and a GPU takes it whole. Leave it out.")
    if resume and overwrite:
        raise InputError("--resume goes on with a run and --overwrite starts it afresh. Give only one.")
    if ranks.is_first() and not (resume or overwrite):
        checkpoints.require_no_model(folder)
    if vocabulary is not None:
        changes = _with_word_list(vocabulary, changes)
        vocabulary = list(vocabulary)
    state = ranks.read(_read_state, folder) if resume else None
    if state:
        settings = _resumed_settings(state["settings"], preset, changes)
    else:
        settings = choose_settings(preset, changes)

    pairs, validation = _split(pairs, validation)
    digest = fingerprint(pairs, validation, vocabulary)
    if state and state["data"] != digest:
        raise InputError(f"The run in {folder} was started on other pairs, validation or --vocabulary. Give the same.")
    translator = ranks.read(checkpoints.load, folder) if state else _new_translator(settings, pairs, vocabulary)
    ranks.require_same(digest, settings, translator.tokenizer.to_json())
    examples, held_out = translator.tokenizer.encode_pairs(pairs), translator.tokenizer.encode_pairs(validation)
    run = Run(folder, settings, translator.model.to(device).train(), examples, held_out, digest, clock)

    if state:
        run.restore(state)
    elif ranks.is_first():
        translator.longest_target = max(len(target) for _, target in examples)
        checkpoints.save(translator, folder, overwrite=True)
    _see_through(run)
    best = ranks.read(lambda saved: checkpoints.load(saved, device), folder)
    ranks.leave()
    return best


def _see_through(run: Run) -> None:
    config, first_step = run.model.config, run.step
    unknown = f"{unknown_share(run.examples):.2%} unknown in training"
    unknown += f" and {unknown_share(run.validation):.2%} in validation" if run.validation else ""
    say(f"Vocabulary: {config.vocabulary_size:,} {run.settings.tokenizer} tokens, {unknown}.")
    say(f"Model: {run.model.count_parameters(config):,} parameters, from step {first_step:,}.")
    try:
        fit(run)
    except FloatingPointError as error:
        raise FloatingPointError(
            f"Training diverged after step {run.step:,}: {error}. The last good checkpoint is kept in {run.folder}. "
            f"The likely cause is too high a learning rate: try a --learning-rate below {run.settings.learning_rate:g}."
        ) from None
    except OSError as error:
        raise OSError(
            f"Could not write to {run.folder}: {error.strerror or error}. "
            "The last checkpoint is whole: once there is room, add --resume to the same command."
        ) from None
    if run.step == first_step:
        say("No steps were taken: the run's steps or minutes were already used up. Ask for more, with --resume.")
    best = f"the best weights (step {run.best['step']:,}, validation loss {run.best['loss']:.3f})" if run.best else None
    say(f"Saved {best or 'the last weights'} in {run.folder}.")


def _split(pairs: Iterable[Pair], validation: Iterable[Pair] | None) -> tuple[list[Pair], list[Pair]]:
    corpus = Corpus.from_pairs(pairs)
    say(corpus.summary())
    if validation is not None:
        validation = Corpus.from_pairs(validation)
        say(f"For validation: {validation.summary()}")
        return corpus.pairs, validation.pairs
    kept, held = hold_out(corpus.pairs)
    say(f"Held out {len(held):,} of them for validation." if held else "Too few to hold any out for validation.")
    return kept, held


def _new_translator(settings: Settings, pairs: list[Pair], words: Iterable[str] | None) -> Translator:
    texts = chain.from_iterable(pairs)
    tokenizer = Tokenizer.train(texts, settings.tokenizer, settings.vocabulary_size, words, settings.strip_punctuation)
    sizes = {field.name: getattr(settings, field.name) for field in fields(Config)}
    sizes["vocabulary_size"] = len(tokenizer)  # what was learned, which may differ from what was asked for
    minigrad.manual_seed(settings.seed)
    return Translator(build_model(settings.model, Config(**sizes)), tokenizer)


def _with_word_list(words: Iterable[str], changes: dict[str, Any]) -> dict[str, Any]:
    if isinstance(words, str | Path):
        raise InputError("vocabulary takes the words themselves: write vocabulary=read_words(name).")
    if changes.get("tokenizer", "word") != "word" or "vocabulary_size" in changes:
        raise InputError(
            "--vocabulary makes a word tokenizer of every word listed. Drop --tokenizer and --vocabulary-size."
        )
    return changes | {"tokenizer": "word"}


def _read_state(folder: Path) -> dict[str, Any]:
    if not (folder / STATE).is_file():
        raise InputError(f"There is no run to resume in {folder}: it has no {STATE}. To start one, leave out --resume.")
    with checkpoints.reading(folder / STATE):
        state = minigrad.load(folder / STATE)
        checkpoints.require_format(state)
        return state | {"settings": Settings(**state["settings"]), "data": str(state["data"])}


def _resumed_settings(saved: Settings, preset: str | None, changes: dict[str, Any]) -> Settings:
    """The saved settings. Only the duration and workers may change; whatever else is said again must agree."""
    free = (*DURATIONS, "workers")
    given = choose_settings(preset, {"model": saved.model} | changes) if preset else saved.change(**changes)
    for name, value in asdict(given).items():
        if name not in free and value != getattr(saved, name):
            raise InputError(
                f"The run was started with --{name.replace('_', '-')} {getattr(saved, name)}, not {value}. "
                "Resume it with the same settings, or with none."
            )
    return saved.change(**{name: changes[name] for name in free if name in changes})
