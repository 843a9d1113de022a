"""Finding a model's files, in a folder or on the Hugging Face Hub."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from transformer.errors import InputError
from transformer.folders import CONFIG

Finder = Callable[[str], Path]  # from a file's name to its path, which does not exist if the model has no such file

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def locate(model: str | Path) -> Finder:
    """A name is looked up on the Hub only if it has the form of one, and does not begin with a folder that is here."""
    folder = Path(model)
    on_hub = isinstance(model, str) and _HUB_NAME.fullmatch(model) and not Path(folder.parts[0]).exists()
    find: Finder = cache(partial(_download, str(model))) if on_hub else folder.joinpath
    if not find(CONFIG).is_file():
        problem = f"it has no {CONFIG}" if on_hub or folder.is_dir() else "there is no such folder"
        raise InputError(
            f"{model} is not a model: {problem}. "
            "Give a folder that `transformer train --out` or `save_pretrained` wrote, or a name on the Hub."
        )
    return find


def _download(model: str, file: str) -> Path:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(model, file))
    except errors.LocalEntryNotFoundError:
        raise InputError(
            f"{model} is not a model here: there is no such folder, and its {file} could not be fetched from the Hub. "
            "Check the spelling and the connection."
        ) from None
    except errors.EntryNotFoundError:
        return Path(model, file)
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise InputError(
            f"{model} is not a model: there is no such folder, and the Hub does not offer it "
            f"({type(error).__name__}). Check its spelling or, if it is private, log in."
        ) from None
