"""Meilisearch. The URL names an index: `.../indexes/NAME`."""

from typing import Any

from probes.dialects.base import Dialect, Reply, Request, Shortcut, random_run
from probes.dialects.endpoint import Endpoint
from probes.dialects.json_replies import (
    HitReader,
    as_count,
    at,
    count_at,
    hits_in,
    json_request,
    read_json,
)
from probes.dialects.literal import plain, required, without_operators
from probes.records import Document, Page, Query, Total
from probes.source import Source

#: Counts stop here, or at a multiple that the operator chose, and the reply does not say so.
COUNT_CAP = 1000


class Meilisearch(Dialect):
    has_phrases = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.match = "all"  # it has no OR
        self._endpoint = index_at(source.url)
        self._url = self._endpoint.url("/search")
        self._fixed: dict[str, Any] = {
            "matchingStrategy": "all",
            "attributesToRetrieve": source.fields.to_return() or ["*"],
        }
        if source.fields.searched:
            self._fixed["attributesToSearchOn"] = source.fields.searched
        self.reader = HitReader(source)

    def request(self, query: Query) -> Request:
        words, phrases = without_operators(query.words), plain(query.phrases)
        if len(words) == 1:
            # A lone word's count is taken as its frequency, so it must match no typo or prefix.
            words, phrases = [], words + phrases
        text = required(" ".join([*(f'"{phrase}"' for phrase in phrases), *words]))
        # Only a request by page is counted exactly.
        if query.limit and query.offset % query.limit == 0:
            paging = {"hitsPerPage": query.limit, "page": query.offset // query.limit + 1}
        else:
            paging = {"limit": query.limit, "offset": query.offset}
        return json_request(self._url, self._fixed | paging | {"q": text})

    def parse(self, reply: Reply, query: Query) -> Page:
        data = read_json(reply)
        documents = self._documents(data, "hits", reply)[: query.limit]
        exact = as_count(at(data, "totalHits"))
        count = as_count(at(data, "estimatedTotalHits")) if exact is None else exact
        if count is None:
            return Page(documents)
        if count and count % COUNT_CAP == 0:
            return Page(documents, Total(count, "at_least"))
        return Page(documents, Total(count, "estimate" if exact is None else "exact"))

    def size(self) -> Shortcut[int]:
        request = Request(self._endpoint.url("/stats"))
        return Shortcut(request, lambda reply: count_at(reply, "numberOfDocuments"))

    def random_documents(
        self, count: int, seed: int, size: int | None
    ) -> Shortcut[list[Document]] | None:
        if size is None:
            return None
        run = {"offset": random_run(count, seed, size), "limit": count}
        return Shortcut(
            Request(self._endpoint.url("/documents", run)),
            lambda reply: self._documents(read_json(reply), "results", reply),
        )

    def _documents(self, data: object, key: str, reply: Reply) -> list[Document]:
        return self.reader(hits_in(at(data, key), key, data, self.source), reply)


def index_at(url: str) -> Endpoint:
    """The index, less the `/search` that is no part of it unless it is the index's name."""
    whole = Endpoint(url)
    return whole if whole.path.endswith("/indexes/search") else Endpoint(url, "/search")
