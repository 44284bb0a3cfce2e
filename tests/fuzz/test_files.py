"""Tables, taxonomies and files of registrations are read, or refused with a message."""

import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.errors import BrokerError
from broker.registration_file import read_entries
from broker.tables import Format, read_table, text_of, write_table
from broker.taxonomy.export import export_taxonomy
from broker.taxonomy.read import read_taxonomy
from tests.fuzz.damage import reshaped, spliced, spoiled, texts
from tests.fuzz.effort import fuzzed

ROWS = [
    {"id": "s", "path": "sky > comets", "keywords": "ice | tail", "links": "stars"},
    {"id": "t", "path": "sky > stars", "definition": "Far suns"},
    {"id": "1", "title": "Halley", "text": "It returns", "categories": "sky > comets | history"},
]
OUTLINE = "# sky\n- comets: ice, tail\n  1. periodic\n- stars\n# history\n"
DATABASE = {"name": "sky", "kind": "solr", "open": "yes", "pinned": "a | b", "limits.page_size": 5}
TOML = (
    '[defaults]\nkind = "solr"\n[[databases]]\nname = "sky"\npinned = ["a"]\nlimits.page_size = 5'
)


def written(rows, format):
    file = io.BytesIO()
    write_table(file, format, list({column: None for row in rows for column in row}), rows)
    return file.getvalue()


def json_lines(rows):
    return "\n".join(map(json.dumps, rows if isinstance(rows, list) else [rows])).encode()


@st.composite
def with_a_spoiled_part(draw, workbook):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(file, "w") as new:
        chosen = draw(st.sampled_from([name for name in old.namelist() if name.startswith("xl/")]))
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, draw(spoiled(part.decode())) if name == chosen else part)
    return file.getvalue()


@st.composite
def with_odd_cells(draw, rows):
    rows = [dict(row) for row in rows]
    for _ in range(draw(st.integers(1, 3))):
        row = draw(st.sampled_from(rows))
        column = draw(st.sampled_from(list(row)))
        row[column] = draw(st.sampled_from(["", text_of(row[column])])) + draw(texts)
    return rows


def undated(workbook):
    """So that a seeded run spoils the same bytes each time."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.infolist():
            if not member.filename.startswith("docProps/"):
                new.writestr(member, old.read(member))
    return file.getvalue()


def spoiled_tables(rows, format):
    valid = undated(written(rows, format)) if format is Format.XLSX else written(rows, format)
    tables = spliced(valid) | with_odd_cells(rows).map(lambda odd: written(odd, format))
    if format is Format.XLSX:
        return tables | with_a_spoiled_part(valid)
    return tables | reshaped(rows).map(json_lines) if format is Format.JSONL else tables


TAXONOMIES = {format.media_type: spoiled_tables(ROWS, format) for format in Format}
TAXONOMIES["text/plain"] = spoiled(OUTLINE)
REGISTRATIONS = {format: spoiled_tables([DATABASE], format) for format in Format}
REGISTRATIONS["toml"] = spoiled(TOML)


@pytest.mark.parametrize("media_type", TAXONOMIES)
@fuzzed(50)
@given(st.data())
def test_a_taxonomy_is_refused_or_survives_being_exported(media_type, data):
    try:
        file = read_taxonomy(data.draw(TAXONOMIES[media_type]), media_type)
    except BrokerError:
        return
    again = read_taxonomy(export_taxonomy(file, "text/csv"), "text/csv")
    assert again.taxonomy.paths == file.taxonomy.paths
    assert again.examples == file.examples


@pytest.mark.parametrize("format", Format)
@fuzzed(50)
@given(st.lists(texts, min_size=1, max_size=3))
def test_any_text_survives_being_written_to_a_table(format, cells):
    rows = [{"id": str(number), "text": text} for number, text in enumerate(cells)]
    table = read_table(written(rows, format), format, ["id", "text"])
    assert [text_of(row.cells["text"]).strip() for row in table] == [c.strip() for c in cells]


@pytest.mark.parametrize("ending", REGISTRATIONS)
@fuzzed(30)
@given(data=st.data())
def test_a_file_of_registrations_is_refused_or_has_entries(ending, tmp_path, data):
    path = tmp_path / f"databases.{ending}"
    path.write_bytes(data.draw(REGISTRATIONS[ending]))
    with suppress(BrokerError):
        assert read_entries(path)
