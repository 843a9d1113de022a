import json
import os
import signal
import subprocess
import sys

import pytest

from tests.transformer.helpers import COMMAND, SAVED_MODEL, SMALL_FLAGS, number_pairs, run_command, write_parallel


def test_train_then_evaluate_then_translate(tmp_path, command, device):
    data, run = write_parallel(tmp_path, number_pairs()), tmp_path / "run"
    validation = ["--valid-source", data[1], "--valid-target", data[3]]
    trained = command("train", *data, *validation, *SMALL_FLAGS, "--out", run, "--steps", 3, "--device", device)
    assert (trained.returncode, trained.stdout) == (0, "")
    assert "tokens/s" in trained.stderr and "validation loss" in trained.stderr

    scores = json.loads(command("evaluate", run, *data, "--json", "--beam", 1, "--device", device).stdout)
    assert f"validation loss {scores['loss']:.3f}" in trained.stderr
    assert scores["pairs"] == 100 and 0 <= scores["bleu"] < 50 and "case:mixed" in scores["signature"]
    assert command("translate", run, "one", "two", "--device", device).stdout.count("\n") == 2


def test_a_perfect_model_scores_100(tmp_path, command):
    result = command("evaluate", SAVED_MODEL, *write_parallel(tmp_path, number_pairs(20)))
    assert "BLEU 100.00" in result.stdout and "chrF 100.00" in result.stdout


def test_translate_gives_a_line_for_each_line_whatever_is_wrong_with_some(command):
    lines = ["\ufeffone two\r".encode(), b"", b"two " * 10**6, b"f\xfcnf", "three\u2028five".encode()]
    result = command("translate", SAVED_MODEL, stdin=b"\n".join(lines))
    assert result.stdout == "eins zwei\n\n\n\ndrei fünf\n"
    assert result.returncode == 1
    assert "line 3 is longer than 1,000 characters" in result.stderr
    assert "line 4 is not valid Unicode" in result.stderr and "--encoding" in result.stderr


def test_translate_reads_a_named_encoding(command):
    result = command("translate", SAVED_MODEL, "--encoding", "utf-16", stdin="one two\r\n".encode("utf-16"))
    assert (result.returncode, result.stdout) == (0, "eins zwei\n")


def test_output_is_utf_8_in_any_locale():
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run_command("translate", SAVED_MODEL, input="five six\n", env=ascii_locale).stdout == "fünf sechs\n"


def test_data_shows_what_was_read(tmp_path, command):
    data = write_parallel(tmp_path, [("one", "eins"), ("", "zwei"), ("[red]five", "fünf")])
    shown = command("data", *data).stdout
    for fact in ("Read 2 pairs", "Skipped 1 empty on one side (row 2)", "3 to 9 characters", "'[red]five' -> 'fünf'"):
        assert fact in shown
    listed = command("data", *data, "--json").stdout
    assert [json.loads(line) for line in listed.splitlines()] == [["one", "eins"], ["[red]five", "fünf"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --source missing --target two --out run", "no file missing"),
        ("train --source one --target two --out run", "one has 1 lines but two has 2"),
        ("train --source empty --target empty --out run", "no sentence pairs"),
        ("train --source two --target two --out two", "two is a file"),
        ("train --source two --target two --out run --valid-source two", "together"),
        ("train --source two --target two --out run --width 9", "9 cannot be shared among 4 heads"),
        ("train --source two --target two --out run --vocabulary empty", "no words in empty"),
        ("data --source two", "--source FILE --target FILE"),
        ("data --source two --target two --columns a,b", "--columns goes with --data"),
        ("translate . hello", "is not a model: it has no config.json"),
        ("evaluate missing --source two --target two", "there is no such folder"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, monkeypatch, command, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, text in {"empty": "", "one": "a\n", "two": "a\nb\n"}.items():
        (tmp_path / name).write_text(text)
    result = command(*arguments.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("Error: ") == 1 and message in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_saves_and_says_how_to_go_on(tmp_path):
    arguments = "train", *write_parallel(tmp_path, number_pairs()), *SMALL_FLAGS, "--out", tmp_path / "run"
    with subprocess.Popen(
        [*COMMAND, *arguments, "--minutes", "2", "--checkpoint-every", "2"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("step") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130
    assert "saved at step" in said and "--resume" in said and "Traceback" not in said


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "translate" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pandas", "datasets", "matplotlib", "tokenizers", "rich"}
