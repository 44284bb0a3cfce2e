"""A taxonomy as a table, in which a row is a labelled example or describes a category."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from broker.errors import InvalidInputError
from broker.tables import Format, Row, level_columns, read_table, text_of
from broker.taxonomy.read_draft import Draft, at_row
from broker.taxonomy.tree import SEPARATOR

#: The names under which each column is recognised, best first.
COLUMNS = {
    "id": ("id",),
    "categories": (
        "categories",
        "category",
        "paths",
        "labels",
        "label",
        "topics",
        "topic",
        "class",
    ),
    "path": ("path",),
    "name": ("name",),
    "title": ("title", "headline", "product name"),
    "text": ("text", "body", "content", "abstract", "description"),
    "keywords": ("keywords",),
    "definition": ("definition",),
    "links": ("links",),
    "drawn_from": ("drawn_from",),
    "retired": ("retired",),
}
LIST_MARKS = re.compile(r"[|;\n]")
KEYWORD_MARKS = re.compile(r"[|;\n,]")


def read_rows(data: bytes, format: Format, draft: Draft) -> None:
    table = read_table(data, format, [name for names in COLUMNS.values() for name in names])
    columns = {role: found for role, names in COLUMNS.items() if (found := table.column(*names))}
    levels = level_columns(table.columns)
    if table.columns and not levels and not columns.keys() & {"categories", "path"}:
        raise InvalidInputError(
            f"no column is named 'categories' or 'path'; there are {table.columns[:20]}. "
            "Give each example its 'categories', or each category of an outline its 'path'."
        )
    for row in table:
        with at_row(row.number):
            cells = {role: row.cells.get(column) for role, column in columns.items()}
            below = _steps([text_of(row.cells.get(column)) for column in levels])
            _read_row(Row(row.number, cells), below, draft)


def _read_row(row: Row, below: list[str], draft: Draft) -> None:
    """`below` holds the steps that columns such as Subcategory add to the row's category."""

    def text(role: str) -> str:
        return text_of(row.cells.get(role)).strip()

    if text("retired").lower() in ("true", "yes", "1"):
        return
    title = text("title") or text("name")
    paths = list(map(_steps, _listed(row.cells.get("categories"), LIST_MARKS)))
    if below:
        if len(paths) > 1:
            raise InvalidInputError(
                f"'{below[0]}' could be under any of its categories. Write each as a whole path."
            )
        paths = [paths[0] + below if paths else below]
    if not paths:
        if not text("path"):
            raise InvalidInputError("it has no category. Give it one, as in 'economy > money'.")
        paths = [_steps(row.cells["path"])]
        last = SEPARATOR.join(paths[0]).rpartition(SEPARATOR)[2]
        is_child = bool(title) and title.casefold() != last.strip().casefold()
        if not is_child or row.cells.keys() & {"name", "keywords", "definition"}:
            position = draft.category([*paths[0], title] if is_child else paths[0])
            keywords = _listed(row.cells.get("keywords"), KEYWORD_MARKS)
            definition = text("definition") or text("text")
            draft.describe(position, text("id"), list(map(text_of, keywords)), definition)
            if sources := _listed(row.cells.get("drawn_from"), LIST_MARKS):
                draft.restrict(position, list(map(text_of, sources)))
            for sibling in _listed(row.cells.get("links"), LIST_MARKS):
                draft.link(position, text_of(sibling), row.number)
            return
    draft.example(text("id"), title, text("text"), [draft.category(path) for path in paths])


def _listed(cell: Any, marks: re.Pattern[str]) -> list[Any]:
    """The items of a list, which in a spreadsheet is JSON or has marks between the items."""
    cell = _decoded(cell)
    if isinstance(cell, list):
        return cell
    if isinstance(cell, dict):
        return [cell]
    return [item.strip() for item in marks.split(text_of(cell)) if item.strip()]


def _steps(path: Any) -> list[str]:
    path = _decoded(path)
    steps = path if isinstance(path, list) else [path]
    if not all(type(step) in (str, int, float) for step in steps):
        raise InvalidInputError(
            f"{text_of(path)[:80] or 'null'} is not a path. "
            """Write "economy > money", or ["economy", "money"]."""
        )
    # A list may have blank levels, as when a ragged tree is padded to one depth.
    return [text for text in map(text_of, steps) if text.strip()]


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        if cell.lstrip().startswith("['"):
            raise InvalidInputError(f"{cell[:80]} is no JSON list. Write it as a | b.")
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(cell, type=list[str | list[str]])
    return cell
