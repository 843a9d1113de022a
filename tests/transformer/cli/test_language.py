import json

import pytest

import transformer
from tests.transformer.helpers import SAVED_MODEL, counting_text
from transformer.layers import EncoderBlock

GPT, BERT = SAVED_MODEL.with_name("version-2-gpt"), SAVED_MODEL.with_name("version-2-bert")


@pytest.fixture(autouse=True)
def text_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(counting_text(), encoding="utf-8")


def test_from_text_to_an_exported_model(command):
    sizes = "--width", 8, "--layers", 1, "--context", 12, "--batch-tokens", 24, "--tokenizer", "char"
    trained = command("train", "--text", "text.txt", "--valid-text", "text.txt", "--out", "a", "--steps", 2, *sizes)
    assert trained.returncode == 0 and "For validation" in trained.stderr
    assert command("train", "--text", "text.txt", "--from", "a", "--out", "b", "--steps", 2).returncode == 0
    assert command("export", "b", "--out", "c").returncode == 0
    ours, exported = (json.loads(command("evaluate", name, "--text", "text.txt", "--json").stdout) for name in "bc")
    assert ours == exported and ours["tokens"] == len(counting_text())
    written = command("generate", "c", "eins", "--tokens", 100).stdout
    assert len(written) == len("eins") + 100 + len("\n") and set(written) <= set(counting_text())


def test_data_shows_the_text(command):
    assert "in 60 lines" in command("data", "--text", "text.txt").stdout
    rows = command("data", "--text", "text.txt", "--json").stdout.splitlines()
    assert list(map(json.loads, rows)) == [[line] for line in counting_text().splitlines()]


def test_a_seed_fixes_what_is_generated(command):
    def generate(*flags):
        return command("generate", GPT, "", "--tokens", 60, *flags).stdout

    assert generate("--seed", 1) == generate("--seed", 1) == transformer.load(GPT).generate("", 60, seed=1) + "\n"
    assert generate("--seed", 1) != generate("--seed", 2) and generate() != generate()
    assert generate("--temperature", 0) == generate("--top-k", 1) == generate("--top-p", 0.001)


def test_text_is_streamed_at_one_positions_work_a_token():
    writer, lengths = transformer.load(GPT), []
    [block] = (module for module in writer.model.modules() if isinstance(module, EncoderBlock))
    block.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    pieces = writer.stream("\nzwei", temperature=0)
    assert (next(pieces), lengths) == (" drei", [2])
    assert (next(pieces), lengths) == (" vier", [2, 1])


def test_generation_stops_at_the_end_of_text():
    writer = transformer.load(GPT)
    ending = transformer.Writer(writer.model, writer.tokenizer.with_special_ids(eos_token=writer.encode(".")[0]))
    assert ending.generate("\nzwei", temperature=0) == "\nzwei drei vier fünf"


def test_an_unknown_word_is_pointed_out():
    with pytest.warns(UserWarning, match="does not know 1 of the text's 2 tokens"):
        transformer.load(GPT).generate("eins elf", 1)


def test_fill_prints_the_guesses_for_each_blank(command):
    blanks = transformer.load(BERT).fill("eins [MASK] drei [MASK]", top_k=99)
    assert [len(guesses) for guesses in blanks] == [8, 8]  # six words, a full stop and a line break
    first, second = command("fill", BERT, "eins [MASK] drei [MASK]", "--top-k", 2).stdout.split("\n\n")
    assert first.splitlines() == [f"{guess.probability:.3f}  {guess.token!r}" for guess in blanks[0][:2]]
    assert len(second.splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", BERT, "eins"], "is a BERT. Use `transformer fill`"),
        (["fill", SAVED_MODEL, "[MASK]"], "is a translator. Use `transformer translate`"),
        (["translate", GPT, "eins"], "is a GPT. Use `transformer generate`"),
        (["generate", GPT, "eins " * 17], "17 tokens, and the model's context holds 16"),
        (["generate", GPT, "caf\udce9"], "not valid Unicode"),
        (["generate", GPT, "eins", "--top-p", 2], "top_p must be"),
        (["generate", "./nowhere", "eins"], "there is no such folder"),
        (["fill", BERT, "eins " * 14 + "[MASK]"], "17 tokens"),
        (["fill", BERT, "eins"], "no blank. Write [MASK]"),
        (["evaluate", GPT, "--text", "text.txt", "--beam", 2], "--beam goes with a translator"),
        (["evaluate", GPT, "--source", "text.txt", "--target", "text.txt"], "Give --text FILE"),
        (["evaluate", SAVED_MODEL, "--text", "text.txt"], "A translator needs pairs"),
        (["train", "--out", "a", "--text", "text.txt", "--model", "luong"], "A translator needs pairs"),
        (["train", "--out", "a", "--text", "text.txt", "--columns", "a,b"], "--columns goes with sentence pairs"),
        (["train", "--out", "a", "--text", "text.txt", "--valid-split", "test"], "give --valid-text"),
        (["train", "--out", "a", "--source", "text.txt", "--target", "text.txt", "--context", 8], "--context means"),
    ],
)
def test_a_mistake_gets_a_message_and_no_output(command, arguments, message):
    result = command(*arguments)
    assert result.returncode == 1 and message in result.stderr and result.stdout == ""
