"""Real full-text search servers on loopback, one for each collection of documents."""

import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Middleware

from broker.text import ENGLISH_STOP_WORDS, words
from probes.records import Document, Match

LARGEST_PAGE = 20
SNIPPET_WORDS = 45


class Engine:
    """A BM25 index (SQLite's FTS5) that shows nothing but a search box."""

    def __init__(
        self, documents: Sequence[Document], match: Match = "any", snippets: bool = False
    ) -> None:
        self.documents, self.match, self.snippets = documents, match, snippets
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute("create virtual table docs using fts5(words, tokenize='porter ascii')")
        self._index.executemany(
            "insert into docs(rowid, words) values (?, ?)",
            enumerate(_indexed(document.full_text) for document in documents),
        )

    def search(self, text: str, limit: int, offset: int = 0) -> tuple[int, list[Document]]:
        """How many documents match, and one page of them."""
        wanted = _indexed(text).split()
        if not wanted:
            return 0, []
        query = (" AND " if self.match == "all" else " OR ").join(f'"{word}"' for word in wanted)
        [total] = self._index.execute("select count(*) from docs(?)", [query]).fetchone()
        rows = self._index.execute(
            "select rowid from docs(?) order by rank limit ? offset ?", [query, limit, offset]
        )
        hits = [self.documents[row] for [row] in rows]
        return total, [_excerpt(hit, wanted) for hit in hits] if self.snippets else hits


def _indexed(text: str) -> str:
    return " ".join(word for word in words(text) if word not in ENGLISH_STOP_WORDS)


def _excerpt(document: Document, wanted: list[str]) -> Document:
    parts, beginnings = document.text.split(), tuple(word[:5] for word in wanted)
    first = next((i for i, part in enumerate(parts) if part.lower().startswith(beginnings)), 0)
    start = max(0, first - SNIPPET_WORDS // 4)
    return msgspec.structs.replace(document, text=" ".join(parts[start : start + SNIPPET_WORDS]))


class Engines:
    """Serves each engine at `/NAME/search`, and counts the requests that it gets."""

    def __init__(self, engines: Mapping[str, Engine]) -> None:
        self.engines = dict(engines)
        self.requests: Counter[str] = Counter()
        self.origin = ""

    def registration(self, name: str, **changes: Any) -> dict[str, Any]:
        """The body that registers one of the engines with a broker."""
        parts = ("total", "id", "url", "title", "text")
        return {
            "name": name,
            "kind": "json",
            "url": f"{self.origin}/{name}/search?q={{query}}&n={{limit}}&start={{offset}}",
            "fields": {"hits": "results"} | {part: part for part in parts},
            "match": self.engines[name].match,
            "limits": {"requests_per_second": 100_000, "page_size": LARGEST_PAGE},
        } | changes

    async def search(self, request: web.Request) -> web.Response:
        name, query = request.match_info["name"], request.query
        if name not in self.engines:
            raise web.HTTPNotFound
        self.requests[name] += 1
        limit = min(int(query.get("n", 10)), LARGEST_PAGE)
        total, hits = self.engines[name].search(
            query.get("q", ""), limit, int(query.get("start", 0))
        )
        body = msgspec.json.encode({"total": total, "results": hits})
        return web.Response(body=body, content_type="application/json")


@asynccontextmanager
async def serving(
    engines: Mapping[str, Engine], middlewares: Sequence[Middleware] = ()
) -> AsyncIterator[Engines]:
    """Serve the engines on a free loopback port. A middleware can make them slow or faulty."""
    served = Engines(engines)
    app = web.Application(middlewares=middlewares)
    app.router.add_get("/{name}/search", served.search)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        served.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield served
    finally:
        await runner.cleanup()
