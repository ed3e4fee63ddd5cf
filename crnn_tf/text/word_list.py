"""Reading a lexicon: a text file with one entry per line, or a table with one column of text."""

import csv
import io
import logging
import re
from pathlib import Path
from typing import NamedTuple

from crnn_tf.errors import CrnnError
from crnn_tf.text import read_text

_MAX_ENTRY_CHARACTERS = 4096
_NUMBER = re.compile(r"[-+]?\d[\d.,eE+-]*")
# A column name, alone or after one other word: "name", "Words", "drug_name", "Product code".
_COLUMN_NAME = re.compile(
    r"([^\W\d_]+[ _-])?(name|word|text|entry|entries|label|term|token|phrase|lexicon|vocabulary|value|item"
    r"|title|description|product|article|brand|drug|medicine|medication|city|cities|town|street|country"
    r"|countries|plate|code|sku|id|index|rank|count|freq|frequency|weight|score)s?",
    re.IGNORECASE,
)

_logger = logging.getLogger(__name__)


class _Row(NamedTuple):
    line_number: int
    cells: dict[int, str]
    """The cells that are not empty, by column index."""


def read_word_list(path: str | Path, encoding: str | None = None) -> list[str]:
    """Read the entries of a lexicon file. docs/reference/decoding.md describes the accepted layouts.

    Args:
        path: A `.csv` file, or any other text file, in which only tabs separate columns.
        encoding: A Python codec name. None means UTF-8, or UTF-16 with a BOM.

    Raises:
        CrnnError: The file has no entries, or it is ambiguous which text is the entry.
    """
    path = Path(path)
    rows, delimiter = _parse_rows(read_text(path, encoding), path)
    if not rows:
        raise CrnnError(f"{path}: has no entries")
    wide_rows = [row for row in rows if len(row.cells) > 1]
    if len(rows) == 1:
        if delimiter == "," and len({_is_number(cell) for cell in rows[0].cells.values()}) > 1:
            raise _create_comma_error(path, rows[0])
        return list(rows[0].cells.values())
    if wide_rows:
        return _select_text_column(path, rows, wide_rows, delimiter)
    entries = [cell for row in rows for cell in row.cells.values()]
    if path.suffix.lower() in (".csv", ".tsv") and _COLUMN_NAME.fullmatch(entries[0]):
        _logger.warning(
            "%s, line %d: %r is skipped as a header; if it is an entry, move it down or add a header",
            path,
            rows[0].line_number,
            entries.pop(0),
        )
    return entries


def _parse_rows(text: str, path: Path) -> tuple[list[_Row], str]:
    """Return the rows that are not empty, and the delimiter."""
    lines = text.splitlines()
    delimiter = "\t"
    if path.suffix.lower() == ".csv":
        # Spreadsheets use semicolons where the comma is the decimal separator, so the comma loses a tie.
        delimiter = max(";\t,", key=lambda candidate: sum(candidate in line for line in lines))
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            records = [(reader.line_num, cells) for cells in reader]
        except csv.Error as error:
            raise CrnnError(f"{path}, line {reader.line_num}: is not valid CSV: {error}") from error
    else:
        records = [(line_number, line.split("\t")) for line_number, line in enumerate(lines, 1)]
    rows = []
    for line_number, record in records:
        if cells := {index: cell for index, cell in enumerate(map(str.strip, record)) if cell}:
            if max(map(len, cells.values())) > _MAX_ENTRY_CHARACTERS:
                raise CrnnError(
                    f"{path}, line {line_number}: an entry may have at most {_MAX_ENTRY_CHARACTERS:,} "
                    "characters; write one entry per line"
                )
            rows.append(_Row(line_number, cells))
    return rows, delimiter


def _select_text_column(path: Path, rows: list[_Row], wide_rows: list[_Row], delimiter: str) -> list[str]:
    # The first row with several cells may be a header, so it does not count toward the column types.
    first_row = wide_rows[0]
    text_columns: set[int] = set()
    for line_number, cells in wide_rows[1:] or wide_rows:
        text_columns.update(index for index, cell in cells.items() if not _is_number(cell))
        if len(text_columns) > 1:
            raise CrnnError(
                f"{path}, line {line_number}: has several columns of text; keep one, and quote entries "
                f"that contain {delimiter!r}"
            )
    if not text_columns:
        raise CrnnError(f"{path}, line {first_row.line_number}: has several columns of numbers; keep one")
    (text_column,) = text_columns
    has_header = not any(_is_number(cell) for index, cell in first_row.cells.items() if index != text_column)
    # Unlike a tab or a semicolon, a comma is common inside an entry: "Paracetamol, 500".
    if delimiter == "," and not (has_header and any(map(_COLUMN_NAME.fullmatch, first_row.cells.values()))):
        raise _create_comma_error(path, wide_rows[has_header])
    if has_header:
        rows = rows[rows.index(first_row) + 1 :]
    return [row.cells[text_column] for row in rows if text_column in row.cells]


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _create_comma_error(path: Path, row: _Row) -> CrnnError:
    text = ", ".join(row.cells.values())[:80]
    return CrnnError(
        f"{path}, line {row.line_number}: cannot tell whether the number in {text!r} is part of the entry; "
        "if it is, quote the entry or rename the file to .txt, and if it is not, "
        "add a header such as word,count"
    )
