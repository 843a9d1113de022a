"""CSV and TSV. pandas parses them; this file works out what to tell it, and asks when a file leaves doubt."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pandas as pd

from transformer.errors import InputError
from transformer.text.files import file_type, read_text

Rows = list[list[str]]

_SEPARATORS = "\t,;|"
_NAME = re.compile(r"(?=.*[^\W\d])[^\s.!?。！？]+( [^\s.!?。！？]+){0,2}|\w+\.\w+")  # a few words, not a sentence
_USUAL_NAME = re.compile(r"[a-z]{2}([-_][a-z]{2})?|english|source|target|src|tgt|input|output", re.IGNORECASE)

# Most TSV has no quoting: a quotation mark is part of the sentence. A spreadsheet's TSV gives itself away by a quoted
# cell that begins the file and is a column's name, or that holds a doubled quotation mark or a line break.
_SPREADSHEET_CELL = re.compile(r'\A"\w*"\t|(?<![^\t\n])"[^"\t\n]*+(""|\n)([^"\t]|"")*+"(?![^\t\n])')


def read_delimited(
    path: Path,
    encoding: str,
    columns: Sequence[str],
    separator: str | None = None,
    header: int | None = None,
    quoted: bool | None = None,
) -> tuple[pd.DataFrame, int]:
    """The table as text, indexed by row number, and the number of rows above its header."""
    text = io.StringIO(read_text(path, encoding), newline=None).read()  # Every line end becomes "\n".
    if not text.strip():
        raise InputError(f"{path} is empty.")
    with _cells_up_to(len(text)):
        separator = _find_separator(path, text) if separator is None else _parse_separator(separator)
        if quoted is None:
            quoted = separator != "\t" or _SPREADSHEET_CELL.search(text) is not None
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        if header is None:
            header = _find_header(path, _first_rows(text, separator, quoting), columns)
        above = max(header - 1, 0)
        table = _parse(path, text, separator, quoting, above)

    table.index += above + 1
    if header == 0:
        return table.rename(columns=lambda index: str(index + 1)), 0
    return table.iloc[1:].set_axis(table.iloc[0], axis="columns"), above


def _parse(path: Path, text: str, separator: str, quoting: int, skip: int) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.StringIO(text),
            sep=separator,
            quoting=quoting,
            skiprows=skip,
            header=None,  # Given a header, pandas would take a surplus cell in each row for an index.
            dtype=object,  # "007" is not a number,
            na_filter=False,  # and "NA" and "null" are words.
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # The C engine lets a stray quotation mark swallow the rows after it.
        )
    except pd.errors.EmptyDataError:
        raise InputError(f"{path} has no header on row {skip + 1}. Give its row with --header.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        other = (
            "--quoted if cells are in quotes" if quoting == csv.QUOTE_NONE else "--no-quoted if quotes are just text"
        )
        raise InputError(
            f"{path} is not a table separated by {separator!r}: {str(error).split('. ')[0]}. A cell that holds the "
            f"separator must be in quotes. Otherwise try --separator, --header ROW, or {other}."
        ) from None


def _parse_separator(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator) != 1 or separator in '"\r\n ':
        raise InputError(f"--separator takes one punctuation mark, or the word tab; not {separator!r}.")
    return separator


def _find_separator(path: Path, text: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    regular = {separator: _usual_width(_first_rows(text, separator))[1] for separator in _SEPARATORS}
    best = [separator for separator in _SEPARATORS if regular[separator] == max(regular.values())]
    named = "\t" if file_type(path) == ".tsv" else ","
    if regular[best[0]] <= 1 or named == best[0] == "\t":  # One row with a semicolon in it is not yet a table.
        return named
    if len(best) == 1:
        return best[0]
    raise InputError(f"The columns of {path} could be separated by {best[0]!r} or {best[1]!r}. Say which: --separator.")


def _find_header(path: Path, rows: Rows, columns: Sequence[str]) -> int:
    """The number of the row that names the columns, below any title or notes."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    for number, cells in enumerate(filled, start=1):
        if columns and {name.casefold() for name in columns} <= {cell.casefold() for cell in cells}:
            return number

    # A header has as many cells as the table, where the row above it has not.
    width, _ = _usual_width(rows)
    full = [len(row) >= width and len(cells) >= min(width, 2) for row, cells in zip(rows, filled, strict=True)]
    starts = [index for index in range(len(rows)) if full[index] and (index == 0 or not full[index - 1])] or [0]
    for index in [*starts, *range(starts[0])]:
        if sum(bool(_USUAL_NAME.fullmatch(cell)) for cell in set(filled[index])) >= 2:
            return index + 1
    if all(_NAME.fullmatch(cell[:200]) for cell in filled[starts[0]]):
        return starts[0] + 1
    raise InputError(
        f"Row {starts[0] + 1} of {path} does not look like column names: {filled[starts[0]]!r:.80}. "
        "Add --header 0 if the file has no header, or else --header with the header's row number."
    )


def _first_rows(text: str, separator: str, quoting: int | None = None) -> Rows:
    if quoting is None:
        quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    lines = islice(io.StringIO(text[:500_000]), 100)
    return list(csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True))  # type: ignore[arg-type]


def _usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of cells in rows that have several, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


@contextmanager
def _cells_up_to(length: int) -> Iterator[None]:
    """Lift the csv module's limit, so that one huge cell is skipped like any long sentence, not fatal to the file."""
    before = csv.field_size_limit(min(length + 1, 2**31 - 1))
    try:
        yield
    finally:
        csv.field_size_limit(before)
