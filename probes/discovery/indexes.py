"""Recognising the engines that keep JSON documents in indexes, and reading their fields."""

from typing import Any
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace

from probes.dialects.documents import as_text
from probes.dialects.elasticsearch import stored_fields
from probes.dialects.endpoint import Endpoint
from probes.dialects.guessing import DOCUMENTS_READ, with_guessed_fields
from probes.dialects.json_replies import at, json_request, path_getter
from probes.dialects.meilisearch import index_at
from probes.discovery.records import Index, Sighting
from probes.discovery.site import Site
from probes.discovery.trial import telling_words
from probes.source import Source

MOST_INDEXES = 10_000

_OF_ONE_SEARCH = ("q", "df", "default_operator", "from", "size", "sort", "_source", "pretty")


async def elasticsearch(site: Site) -> Sighting | None:
    endpoint, about = Endpoint(site.source.url, "/_search"), site.landing_json
    # A pasted `q` would take the place of every query.
    endpoint.parameters = [pair for pair in endpoint.parameters if pair[0] not in _OF_ONE_SEARCH]
    if at(about, "cluster_name") and at(about, "version", "number"):
        names = [
            name for name in keys_of(await site.json(endpoint.url("/_alias"))) if name[0] != "."
        ]
        return Sighting("Elasticsearch or OpenSearch", _indexes(endpoint.base, names))
    data = await site.json(endpoint.url("/_search", {"size": DOCUMENTS_READ}))
    if at(data, "_shards") is None:
        return None
    source = replace(site.source, kind="elasticsearch", url=endpoint.url())
    documents = [stored_fields(hit) for hit in items_of(at(data, "hits", "hits"))]
    return _sighting("Elasticsearch or OpenSearch", with_id(source, "_id"), documents)


async def solr(site: Site) -> Sighting | None:
    endpoint = Endpoint(site.source.url, "/select")
    # In the admin console, the core's name follows the #.
    core = urlsplit(site.source.url).fragment.strip("/").partition("/")[0]
    is_console = b"solr admin" in site.landing.body.lower()
    if endpoint.path.endswith("/solr") or is_console:
        root = f"{endpoint.base.removesuffix('/solr')}/solr"
        if core and not core.startswith("~"):
            endpoint = Endpoint(f"{root}/{core}")
        elif cores := await _solr_cores(site, root):
            return cores
    # Of a pasted search, only the filters describe the database.
    endpoint.parameters = [pair for pair in endpoint.parameters if pair[0] == "fq"]
    everything = {"q": "*:*", "defType": "lucene", "wt": "json", "rows": DOCUMENTS_READ}
    data = await site.json(endpoint.url("/select", everything))
    if at(data, "response", "numFound") is None:
        return None
    key = as_text(at(await site.json(f"{endpoint.base}/schema/uniquekey?wt=json"), "uniqueKey"))
    source = with_id(replace(site.source, kind="solr", url=endpoint.url()), key)
    found = _sighting("Solr", source, items_of(at(data, "response", "docs")))
    # Fields are often stored only, and searched through a catch-all copy.
    [best] = found.candidates
    for field in () if best.fields.searched else ("_text_", "text"):
        found.candidates.append(replace(best, fields=replace(best.fields, searched=(field,))))
    return found


async def _solr_cores(site: Site, root: str) -> Sighting | None:
    cores = at(await site.json(f"{root}/admin/cores?indexInfo=false&wt=json"), "status")
    names = [as_text(at(cores, core, "cloud", "collection")) or core for core in keys_of(cores)]
    return None if cores is None else Sighting("Solr", _indexes(root, names))


async def meilisearch(site: Site) -> Sighting | None:
    endpoint = index_at(site.source.url)
    if "/indexes/" not in endpoint.path:
        root = f"{endpoint.base.removesuffix('/indexes')}/indexes"
        listed = await site.json(f"{root}?limit={MOST_INDEXES}")
        names = [as_text(at(index, "uid")) for index in items_of(at(listed, "results"))]
        is_listing = at(listed, "total") is not None and all(names)
        return Sighting("Meilisearch", _indexes(root, names)) if is_listing else None
    data = await site.json(json_request(f"{endpoint.base}/search", {"limit": DOCUMENTS_READ}))
    if at(data, "processingTimeMs") is None:
        return None
    source = replace(site.source, kind="meilisearch", url=endpoint.base)
    source = with_id(source, as_text(at(site.landing_json, "primaryKey")))
    return _sighting("Meilisearch", source, items_of(at(data, "hits")))


def items_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def keys_of(value: object) -> list[str]:
    return list(filter(None, value)) if isinstance(value, dict) else []


def with_id(source: Source, key: str) -> Source:
    return replace(source, fields=replace(source.fields, id=source.fields.id or key or None))


def words_in(documents: list[Any], source: Source) -> list[str]:
    text_of = path_getter(source.fields.text or source.fields.title or "")
    return telling_words(as_text(text_of(document)) for document in documents)


def _indexes(root: str, names: list[str]) -> list[Index]:
    return [Index(name, f"{root}/{quote(name, safe='')}") for name in sorted(set(names))]


def _sighting(engine: str, source: Source, documents: list[Any]) -> Sighting:
    source = with_guessed_fields(source, documents)
    name = unquote(Endpoint(source.url).path.rpartition("/")[2])
    return Sighting(engine, [], [source], name, words_in(documents, source))
