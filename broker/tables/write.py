"""Rows out, in a form that no spreadsheet runs as a formula."""

import csv
import io
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any, TypeAlias

import msgspec

from broker.errors import InvalidInputError, TooLargeError
from broker.tables.cells import defuse, text_of
from broker.tables.formats import Format

Rows: TypeAlias = Iterable[Mapping[str, Any]]

#: A spreadsheet keeps 15 digits, so longer numbers are written as text.
LARGEST_EXACT = 10**15


def write_table(file: IO[bytes], format: Format, columns: Sequence[str], rows: Rows) -> None:
    """Write rows to an open file. JSON Lines takes each row as it is, and ignores `columns`."""
    if format is Format.JSONL:
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
    elif format is Format.XLSX:
        _write_workbook(file, columns, rows)
    else:
        # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        # Quoting every cell keeps "a;=1" whole where the local separator is a semicolon.
        writer = csv.writer(
            text, delimiter="," if format is Format.CSV else "\t", quoting=csv.QUOTE_ALL
        )
        writer.writerow(map(defuse, columns))
        writer.writerows([defuse(text_of(row.get(name))) for name in columns] for row in rows)
        text.detach()


def save_table(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Write a file in the format that its name tells, whole or not at all."""
    format = Format.of_file(path)
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            write_table(file, format, columns, rows)
        draft.replace(path)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _write_workbook(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)

        def write(line: int, place: int, cell: Any) -> None:
            if isinstance(cell, bool):
                refused = sheet.write_boolean(line, place, cell)
            elif isinstance(cell, int | float) and abs(cell) < LARGEST_EXACT:
                refused = sheet.write_number(line, place, cell)
            elif isinstance(cell, date):
                shown = moment if isinstance(cell, datetime) else day
                refused = sheet.write_datetime(line, place, cell, shown)
            elif (text := text_of(cell)).startswith("<r>"):
                # XlsxWriter would take it for its own markup; as a rich string it is escaped.
                refused = sheet.write_rich_string(line, place, text[0], text[1], text[2:])
            else:
                refused = text and sheet.write_string(line, place, text)
            if refused:
                raise TooLargeError(
                    f"row {line + 1}: a sheet holds 1,048,576 rows and a cell 32,767 characters. "
                    "Write CSV or JSON Lines instead."
                )

        for place, name in enumerate(columns):
            write(0, place, name)
        for line, row in enumerate(rows, 1):
            for place, name in enumerate(columns):
                write(line, place, row.get(name))
