"""What is asked of the Hub, and what its answers become. A stand-in takes the place of its client."""

from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import errors

import transformer
from tests.transformer.helpers import SAVED_MODEL
from transformer import InputError


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """The Hub's models are the folders in hub/. Gives the list of the files that were asked for."""
    files = []

    def download(name, file):
        files.append(file)
        if not Path("hub", name).is_dir():
            raise errors.LocalEntryNotFoundError("no connection")
        if not Path("hub", name, file).is_file():
            raise errors.EntryNotFoundError(file)
        return str(Path("hub", name, file))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return files


@pytest.mark.parametrize("write", [transformer.save, transformer.export])
def test_a_model_is_opened_by_name(asked, write):
    writer = transformer.load(SAVED_MODEL.with_name("version-2-gpt"))
    write(writer, "hub/owner/counter")
    assert transformer.load("owner/counter").generate("eins", seed=0) == writer.generate("eins", seed=0)
    assert len(asked) == len(set(asked))


def test_another_architecture_is_refused_before_its_weights_are_fetched(asked):
    Path("hub/owner/t5").mkdir(parents=True)
    Path("hub/owner/t5/config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(InputError, match="It is a t5 model"):
        transformer.load("owner/t5")
    assert asked == ["config.json"]


def test_a_mistyped_folder_is_not_sent_to_the_hub(asked):
    Path("runs").mkdir()
    for name in ("runs/typo", "./typo", "my model", "a/b/c", Path("typo")):
        with pytest.raises(InputError, match="there is no such folder"):
            transformer.load(name)
    assert asked == []
    with pytest.raises(InputError, match="could not be fetched from the Hub"):
        transformer.load("owner/typo")
