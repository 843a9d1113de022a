"""Training a GPT or a BERT, and fine-tuning any model."""

import math
import runpy
import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import minigrad
import transformer
from tests.transformer.helpers import SAVED_MODEL, counting_text, number_pairs
from tests.transformer.training.random_kills import outcome
from transformer import InputError
from transformer.training.run import Run

TEXT = counting_text()
TINY = {"width": 8, "heads": 2, "layers": 1, "context": 8, "batch_tokens": 32, "tokenizer": "word"}
SAVED = {model: SAVED_MODEL.with_name(f"version-2-{model}") for model in ("gpt", "bert")}
both_models = pytest.mark.parametrize("model", ["gpt", "bert"])


def test_a_gpt_learns_to_count(tmp_path):
    sizes = TINY | {"width": 16, "batch_tokens": 64}
    writer = transformer.train(TEXT, tmp_path, model="gpt", steps=100, learning_rate=0.02, **sizes)
    assert writer.generate(".\nzwei", 5, temperature=0) == ".\nzwei drei vier fünf.\n"


def test_a_bert_learns_to_fill(tmp_path):
    sizes = TINY | {"width": 32, "batch_tokens": 192, "seed": 1}
    filler = transformer.train("a b c d\n" * 200, tmp_path, model="bert", steps=250, learning_rate=0.01, **sizes)
    blanks = ["a [MASK] c d\na", "a b c [MASK]\na", "d\n[MASK] b c d"]
    assert [filler.fill(text)[0][0].token for text in blanks] == ["b", "d", "a"]


@both_models
def test_the_validation_loss_is_that_of_the_last_tenth_or_of_the_given_text(tmp_path, model, device):
    for validation, held in [(None, TEXT[len(TEXT) * 9 // 10 :]), ("drei eins.", "drei eins.")]:
        options = {"validation": validation, "device": device, "overwrite": True}
        trained = transformer.train(TEXT, tmp_path, model=model, steps=2, **options, **TINY)
        scores = transformer.evaluate(trained, held)
        assert pd.read_csv(tmp_path / "metrics.csv").validation_loss.iloc[-1] == pytest.approx(scores.loss, rel=1e-5)
        assert scores.perplexity == pytest.approx(math.exp(scores.loss))


@pytest.mark.parametrize(
    "settings",
    [{"model": "gpt", **TINY}, {"model": "bert", **TINY}, {"from_model": SAVED["gpt"], "batch_tokens": 32}],
    ids=["gpt", "bert", "fine-tuned"],
)
def test_a_stopped_run_resumes_bit_for_bit(tmp_path, monkeypatch, settings):
    settings = settings | {"steps": 25, "checkpoint_every": 13, "dropout": 0.2, "workers": 2}  # in the second epoch
    transformer.train(TEXT, tmp_path / "whole", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "close", Mock(side_effect=KeyboardInterrupt))
        transformer.train(TEXT, tmp_path / "stopped", **settings)
    assert outcome(tmp_path / "stopped")["step"] == 13
    with pytest.raises(InputError, match="started on other text"):
        transformer.train(TEXT + "eins", tmp_path / "stopped", resume=True)
    transformer.train(TEXT, tmp_path / "stopped", resume=True, **settings)
    assert outcome(tmp_path / "stopped") == outcome(tmp_path / "whole")


@both_models
def test_workers_change_only_the_rounding(tmp_path, model):
    for workers in (1, 3):
        transformer.train(TEXT, tmp_path / str(workers), model=model, steps=4, workers=workers, **TINY)
    alone, shared = (pd.read_csv(tmp_path / name / "metrics.csv").loss.tolist()[1:] for name in "13")
    assert shared == pytest.approx(alone, rel=1e-4)


def test_a_translator_is_fine_tuned_from_its_own_weights(tmp_path):
    pairs = [("one two", "zwei eins")] * 4
    tuned = transformer.train(pairs, tmp_path / "a", from_model=SAVED_MODEL, steps=1, dropout=0.3)
    assert tuned.translate(["five six four"]) == ["fünf sechs vier"] and tuned.model.config.dropout == 0.3
    tuned = transformer.train(pairs, tmp_path / "b", from_model=SAVED_MODEL, steps=30, learning_rate=0.01)
    assert tuned.translate(["one two"]) == ["zwei eins"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (number_pairs(), {"model": "gpt"}, "running text, not pairs"),
        (number_pairs(), {"from_model": SAVED["bert"]}, "running text, not pairs"),
        ("book.txt", {"model": "gpt"}, "too few to fill a context of 64.*read_text"),
        (TEXT, {"model": "gpt", "cell": "gru"}, "--cell means nothing"),
        (TEXT, {"model": "bert", "context": 2}, "context must be"),
        (TEXT, {"from_model": SAVED["gpt"], "width": 8}, "Leave out --width"),
        (TEXT, {"from_model": SAVED["gpt"], "tokenizer": "char"}, "Leave out --tokenizer"),
        (TEXT, {"from_model": SAVED["gpt"], "preset": "tiny"}, "Leave out --preset"),
        (TEXT, {"from_model": SAVED["gpt"], "model": "bert"}, "is a gpt, not a bert"),
        (TEXT, {"from_model": SAVED["gpt"], "context": 17}, "context must be a whole number from 3 to 16"),
    ],
    ids=lambda value: "data" if len(value) > 60 else None,
)
def test_what_does_not_fit_is_refused_before_anything_is_written(tmp_path, data, options, message):
    with pytest.raises(InputError, match=message):
        transformer.train(data, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("model", "loss"), [("gpt", 0.38807), ("bert", 1.77360)])
def test_the_second_formats_models_still_open_and_resume(tmp_path, model, loss):
    """Never make these folders again: they stand for the models that users have saved."""
    assert transformer.evaluate(transformer.load(SAVED[model]), TEXT).loss == pytest.approx(loss, abs=1e-4)
    transformer.train(TEXT, shutil.copytree(SAVED[model], tmp_path / "run"), resume=True, steps=302)
    assert minigrad.load(tmp_path / "run" / "training.safetensors")["step"] == 302


def test_the_example_classifier_learns(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "examples" / "classifier.py"))
    reviews = example["reviews"](example["THINGS"], example["OPINIONS"])
    transformer.train("\n".join(text for text, _ in reviews * 2), tmp_path, model="bert", steps=1, **TINY)
    assert example["accuracy"](example["fine_tune"](tmp_path, steps=60, learning_rate=0.01), reviews) == 1
