"""The ways to see a file as a grid of cells: one for each separator, or for each sheet."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from broker.errors import InvalidInputError, TooLargeError
from broker.tables.cells import restore

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

LONGEST_CELL = 10_000_000
LARGEST_UNZIPPED = 1 << 30
MOST_SHEET_CELLS = 30_000_000

#: Yields each row's number and cells, anew at every call.
Grid: TypeAlias = Callable[[], Iterator[tuple[int, list[Any]]]]

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br=["\']([A-Z]+)(\d{1,9})["\'][^<>/]*>')

csv.field_size_limit(LONGEST_CELL)


def lines(data: bytes) -> Iterator[str]:
    try:
        yield from io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise InvalidInputError("the file is not UTF-8 text. Save it as UTF-8.") from None


def separated(data: bytes, separator: str) -> Iterator[tuple[int, list[Any]]]:
    number = 0
    rows = csv.reader(lines(data), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        for number, cells in enumerate(rows, 1):
            yield number, list(map(restore, cells))
    except csv.Error as error:
        raise InvalidInputError(
            f"row {number + 1}: {error}. Close every quoted cell, and double the quotes inside it."
        ) from None


def sheets(data: bytes) -> dict[str, Grid]:
    """The visible sheets of a workbook, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            sheet.name: partial(_numbered, _cells(book, sheet.name))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        ValueError,
        EOFError,
    ) as error:
        raise InvalidInputError(
            f"the file is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from None


def _cells(book: "CalamineWorkbook", name: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged downward, as a category beside its items often is, belongs to all those rows.
    filled: dict[int, int] = {}
    for (top, left), (bottom, _) in sorted(sheet.merged_cell_ranges):
        if top < len(rows) and left < len(rows[top]) and top > filled.get(left, -1):
            filled[left] = bottom
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _numbered(rows: list[list[Any]]) -> Iterator[tuple[int, list[Any]]]:
    for number, cells in enumerate(rows, 1):
        # A workbook stores the part number 1042 as 1042.0.
        yield number, [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]


def _check_size(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > LARGEST_UNZIPPED:
        raise TooLargeError("the workbook unpacks to more than 1 GiB. Save it as CSV.")
    cells = 0
    for member in archive.infolist():
        columns, height = {b"A"}, 0
        for cell in _FILLED_CELL.finditer(archive.read(member)):
            columns.add(cell[1])
            height = max(height, int(cell[2]))
        cells += height * max(map(_column_number, columns))
    if cells > MOST_SHEET_CELLS:
        raise TooLargeError(
            f"the workbook spans {cells:,} cells, and the limit is {MOST_SHEET_CELLS:,}. "
            "Delete cells far outside the table, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:-5:-1]))
