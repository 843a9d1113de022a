"""The ways in: two parallel files, a table or dataset, and a word list.

pandas and `datasets` take seconds to import, so the files that use them are imported only once they are needed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer.errors import InputError
from transformer.text.corpus import Corpus, objection
from transformer.text.files import file_type, read_lines

if TYPE_CHECKING:
    import pandas as pd

_DELIMITED, _JSON, _PARQUET = (".csv", ".tsv", ".txt"), (".jsonl", ".ndjson", ".json"), (".parquet",)


def read_parallel(source: str | Path, target: str | Path, encoding: str = "utf-8") -> Corpus:
    """Two text files, plain or gzipped, in which line n of one translates line n of the other."""
    sources, targets = read_lines(Path(source), encoding), read_lines(Path(target), encoding)
    filled = [[number for number, line in enumerate(lines, start=1) if line.strip()] for lines in (sources, targets)]
    ends = [max(numbers, default=0) for numbers in filled]  # Blank lines after these are harmless.
    if max(ends) > min(len(sources), len(targets)):
        raise InputError(
            f"{source} has {len(sources):,} lines but {target} has {len(targets):,}. "
            "Each line of one must translate the same line of the other: look for a missing line or an extra blank one."
        )
    if ends[0] != ends[1] and len(filled[0]) == len(filled[1]):
        number = min(set(filled[0]) ^ set(filled[1]))
        raise InputError(
            f"{source} and {target} hold equally many sentences, but line {number} is blank in only one, "
            "which seems to have shifted the rest. Remove the blank line, or add one to the other file."
        )
    rows = enumerate(zip(sources[: max(ends)], targets[: max(ends)], strict=True), start=1)
    return Corpus.from_rows(f"{source} and {target}", rows)


def read_dataset(
    name: str | Path,
    columns: Sequence[str] = (),
    *,
    config: str | None = None,
    split: str | None = None,
    default_split: str = "train",
    encoding: str = "utf-8",
    separator: str | None = None,
    header: int | None = None,
    quoted: bool | None = None,
) -> Corpus:
    """A CSV, TSV, JSON Lines or Parquet file, a `save_to_disk` folder, or a dataset on the Hugging Face Hub.

    `columns` names the source and the target, and may be left out if only two hold text. Without a `split`, a
    dataset gives its only one or else `default_split`. The last three overrule what is worked out about CSV and TSV.
    """
    from transformer.text import tables

    layout = {"separator": separator, "header": header, "quoted": quoted}
    table = _open_table(str(name), columns, encoding, config, split, default_split, layout)
    chosen = [tables.find_column(table.cells, column, table.origin) for column in columns]
    chosen = chosen or tables.text_columns(table.cells)
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(
            f"The columns of {table.origin} are: {tables.list_columns(table.cells)}. "
            "Name two of them, source first: --columns A,B."
        )
    sources, targets = (tables.column_text(table.cells, index, table.origin) for index in chosen)
    direction = " to ".join(tables.column_names(table.cells)[index] for index in chosen)
    rows = zip(table.cells.index.tolist(), zip(sources, targets, strict=True), strict=True)
    return replace(Corpus.from_rows(f"{table.origin} ({direction})", rows, table.above_header), splits=table.splits)


def read_words(name: str | Path, encoding: str = "utf-8") -> list[str]:
    """The distinct entries of a text file with a word a line, or of a table's or dataset's column `text`."""
    if Path(name).is_file() and file_type(Path(name)) not in (".csv", ".tsv", *_JSON, *_PARQUET):
        words = read_lines(Path(name), encoding)
    else:
        from transformer.text import tables

        table = _open_table(str(name), (), encoding, None, None, "train", {})
        found = tables.text_columns(table.cells)
        index = found[0] if len(found) == 1 else tables.find_column(table.cells, "text", table.origin)
        words = tables.column_text(table.cells, index, table.origin)
    words = [word for word in dict.fromkeys(map(str.strip, words)) if word]
    for word in words:
        if reason := objection(word):
            raise InputError(f"{name} is not a word list: the entry that begins {word[:30]!r} is {reason}.")
    if not words:
        raise InputError(f"There are no words in {name}.")
    return words


@dataclass
class _Table:
    origin: str
    cells: "pd.DataFrame"  # indexed by row number
    above_header: int = 0
    splits: tuple[str, ...] = ()


def _open_table(
    name: str,
    columns: Sequence[str],
    encoding: str,
    config: str | None,
    split: str | None,
    default_split: str,
    layout: dict[str, Any],
) -> _Table:
    from transformer.text import delimited, tables

    path, kind = Path(name), file_type(Path(name))
    on_hub = (
        not path.exists() and kind not in _DELIMITED + _JSON + _PARQUET and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)
    )
    if not (on_hub or path.exists()):
        raise InputError(f"There is no file or folder {name}. (A dataset on the Hub is named OWNER/NAME.)")
    if not on_hub:
        _refuse(name, "a dataset on the Hub", config=config)
    if not (path.is_file() and kind in _DELIMITED):
        _refuse(name, "a CSV or TSV file", **layout)
    if on_hub or path.is_dir():
        return _open_split(name, config, split, default_split)

    _refuse(name, "a dataset with splits", split=split)
    if kind in _DELIMITED:
        return _Table(name, *delimited.read_delimited(path, encoding, columns, **layout))
    if kind in _JSON:
        return _Table(name, tables.read_json(path, encoding))
    if kind in _PARQUET:
        return _Table(name, tables.read_parquet(path))
    raise InputError(
        f"{name} does not end in .csv, .tsv, .jsonl or .parquet. Save it as one of those or, "
        "for a file with a sentence a line, use --source and --target."
    )


def _open_split(name: str, config: str | None, split: str | None, default_split: str) -> _Table:
    from transformer.text import hub

    splits = hub.open_saved(Path(name)) if Path(name).is_dir() else hub.open_hub(name, config)
    split = split or (next(iter(splits)) if len(splits) == 1 else default_split)
    if split not in splits:
        raise InputError(f"{name} has no split {split!r}. Choose one with --split: {', '.join(splits)}.")
    return _Table(f"{name}, split {split}", hub.as_table(splits[split]), splits=tuple(splits))


def _refuse(name: str, needs: str, **options: object) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"--{option} is only for {needs}, which {name} is not. Leave it out.")
