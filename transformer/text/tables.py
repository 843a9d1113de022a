"""JSON and Parquet as pandas tables, and finding the text in any table."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from transformer.errors import InputError
from transformer.text.files import read_lines

_NUMBER = re.compile(r"[\d\s.,:/+-]*")  # an id, a score or a date


def read_json(path: Path, encoding: str) -> pd.DataFrame:
    """JSON Lines, or one JSON array. Rows are objects, or lists such as `transformer data --json` prints."""
    lines = read_lines(path, encoding)
    text = "\n".join(lines)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if re.match(r"\s*\[\s*[\[{]", text):
        rows = _parse_json(path, text, first_line=1)
    else:
        rows = [_parse_json(path, line, number) if line.strip() else {} for number, line in enumerate(lines, start=1)]
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict | list):
            raise InputError(f'Row {number} of {path} is not an object such as {{"en": "Hello", "de": "Hallo"}}.')
    return pd.DataFrame([_flatten(row) for row in rows], index=range(1, len(rows) + 1), dtype=object)


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from None
    return pd.DataFrame(
        [_flatten(row) for row in table.to_dict("records")], index=range(1, len(table) + 1), dtype=object
    )


def text_columns(table: pd.DataFrame) -> list[int]:
    """The positions of the columns that could be meant: not blank ones nor, if there are more than two, ids."""
    names = column_names(table)
    used = [index for index, name in enumerate(names) if name or _holds_text(table.iloc[:, index])]
    return used if len(used) <= 2 else [index for index in used if _holds_text(table.iloc[:, index])]


def find_column(table: pd.DataFrame, name: str, origin: str) -> int:
    """The position of a column, whatever its case or spacing. "en" also finds the nested "translation.en"."""
    names = [_fold(found) for found in column_names(table)]
    exact = [index for index, found in enumerate(names) if found == _fold(name)]
    matches = exact or [index for index, found in enumerate(names) if found.endswith("." + _fold(name))]
    if len(matches) != 1:
        problem = "more than one column" if matches else "no column"
        raise InputError(f"{origin} has {problem} named {name!r}. Its columns are: {list_columns(table)}.")
    return matches[0]


def column_names(table: pd.DataFrame) -> list[str]:
    return [str(name or "").strip() for name in table.columns]


def list_columns(table: pd.DataFrame) -> str:
    return f"{', '.join(filter(None, column_names(table))) or 'none':.600}"


def column_text(table: pd.DataFrame, index: int, origin: str) -> list[str]:
    column = table.iloc[:, index]
    cells = column.astype(object).where(column.notna(), "").tolist()
    if not all(map(pd.api.types.is_scalar, cells)) or any(isinstance(cell, bytes) for cell in cells):
        raise InputError(f"Column {column.name!r} of {origin} does not hold plain text. Name another with --columns.")
    return [str(cell) for cell in cells]


def _holds_text(column: pd.Series) -> bool:
    return any(isinstance(cell, str) and not _NUMBER.fullmatch(cell) for cell in column)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)  # Keep 1.50 as written.
    except json.JSONDecodeError as error:
        raise InputError(f"Line {first_line + error.lineno - 1} of {path} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"Line {first_line} of {path} is nested too deeply to be a row of sentences.") from None


def _flatten(row: dict | list) -> dict[str, Any]:
    """{"translation": {"en": x}} becomes {"translation.en": x}, and [x, y] becomes {"1": x, "2": y}."""
    flat: dict[str, Any] = {}
    for name, value in row.items() if isinstance(row, dict) else enumerate(row, start=1):
        flat |= {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else {str(name): value}
    return flat
