"""Recognising Datasette, whose tables are searched as the generic JSON kind."""

from typing import Any
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from probes.dialects.documents import as_text
from probes.dialects.endpoint import Endpoint
from probes.dialects.guessing import DOCUMENTS_READ, with_guessed_fields
from probes.dialects.json_replies import PARTS, at
from probes.discovery.indexes import items_of, with_id, words_in
from probes.discovery.records import Index, Sighting
from probes.discovery.site import Site
from probes.discovery.templates import jmespath_of
from probes.errors import MisconfiguredError
from probes.source import Fields, Source, Syntax

# SQLite's full-text syntax.
_ANY_WORD = Syntax(
    word='"{}"', separator=" OR ", group="({})", conjunction=" AND ", phrase='"{}"',
    excluded=' NOT "{}"',
)  # fmt: skip


async def datasette(site: Site) -> Sighting | None:
    url = Endpoint(site.source.url, ".json").base
    if b"datasette" not in site.landing.body.lower() and not at(site.landing_json, "query_ms"):
        return None
    if not site.endpoint.path:
        databases = items_of(await site.json(f"{url}/-/databases.json"))
        routes = [f"{url}/{_segment(as_text(at(database, 'route')))}" for database in databases]
        tables = [index for route in routes for index in await _searchable(site, route)]
        return Sighting("Datasette", tables) if databases else None
    data = await site.json(f"{url}.json?_shape=objects&_size={DOCUMENTS_READ}")
    if at(data, "tables") is not None:
        return Sighting("Datasette", await _searchable(site, url))
    return await _table(site, url, data) if at(data, "rows") is not None else None


async def _searchable(site: Site, database: str) -> list[Index]:
    names = await _full_text_tables(site, database)
    return [Index(name, f"{database}/{_segment(name)}") for name in names]


async def _full_text_tables(site: Site, database: str) -> dict[str, str]:
    return {
        as_text(at(table, "name")): as_text(at(table, "fts_table"))
        for table in items_of(at(await site.json(f"{database}.json"), "tables"))
        if at(table, "fts_table") and not at(table, "hidden")
    }


async def _table(site: Site, url: str, data: Any) -> Sighting:
    database, name, rows = url.rpartition("/")[0], as_text(at(data, "table")), at(data, "rows")
    if not (index := (await _full_text_tables(site, database)).get(name)):
        raise MisconfiguredError(
            f"the table {name!r} has no full-text index. Make one with `sqlite-utils enable-fts`."
        )
    keys = items_of(at(data, "primary_keys")) or ["rowid"]
    source = replace(site.source, kind="json")
    if len(keys) == 1:
        source = replace(with_id(source, as_text(keys[0])), link=source.link or f"{url}/{{id}}")
    source = with_guessed_fields(source, items_of(rows))
    columns = {part: column for part in PARTS if (column := getattr(source.fields, part))}
    columns = {"title": "rowid"} | columns if not rows else columns
    candidates = [_by_sql(source, database, name, index, columns), _by_table(source, url, columns)]
    return Sighting("Datasette", [], candidates, name, words_in(items_of(rows), source))


def _by_sql(
    source: Source, database: str, table: str, index: str, columns: dict[str, str]
) -> Source:
    """Best hits first and any word, where SQL is allowed and the index is FTS5."""
    table, index = _identifier(table), _identifier(index)
    chosen = ", ".join(f"t.{_identifier(name)} as {part}" for part, name in columns.items())
    matching = f"where {index} match :q"
    joined = f"{index} join {table} t on t.rowid = {index}.rowid {matching} order by score"
    search = _counted(f"{index} {matching}", f"{chosen}, {index}.rank as score from {joined}")
    listing = _counted(table, f"{chosen}, 0 as score from {table} t")
    paging = "&n={limit}&o={offset}"
    parts: dict[str, Any] = {part: part for part in columns}
    return replace(
        source,
        url=f"{database}.json?_shape=objects&sql={search}&q={{query}}{paging}",
        listing=f"{database}.json?_shape=objects&sql={listing}{paging}",
        fields=Fields(hits="rows[?score != null]", total="rows[0].total", error="error", **parts),
        syntax=_ANY_WORD,
        match="any",
    )


def _counted(everything: str, selection: str) -> str:
    """SQL, ready for a URL, for a page of rows with their total, which an empty page keeps."""
    total = f"(select count(*) as total from {everything})"
    page = f"(select {selection} limit :n offset :o)"
    return quote_plus(f"select * from {total} left join {page} order by score", ":,()*")


def _by_table(source: Source, url: str, columns: dict[str, str]) -> Source:
    """All words, in the order of the table's key."""
    parts: dict[str, Any] = {part: jmespath_of((name,)) for part, name in columns.items()}
    paging = "_size={limit}&_next={cursor}"
    return replace(
        source,
        url=f"{url}.json?_shape=objects&_nosuggest=1&_search={{query}}&{paging}",
        fields=Fields(hits="rows", total="filtered_table_rows_count", cursor="next", **parts),
        match="all",
        ranked=False,
    )


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _segment(name: str) -> str:
    """A name in Datasette's paths, which escape with a tilde."""
    return quote(name, "").replace("~", "%7E").replace(".", "%2E").replace("%", "~")
