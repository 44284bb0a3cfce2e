"""The demo's databases: one search engine for each library, and a page behind each hit."""

from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from broker.demo.docstrings import docstrings_of, prose
from broker.demo.engines import Engine
from broker.tables import save_table
from probes.records import Document

#: Libraries that no engine holds.
CATALOGUED = ("smtplib", "statistics", "threading", "zipfile")


def write_catalog(path: Path) -> None:
    """A catalog with categories of its own, to try integration on."""
    rows = (
        {"id": name, "title": name, "text": prose(docstring), "category": library}
        for library in CATALOGUED
        for name, docstring in docstrings_of(library).items()
    )
    save_table(path, ["id", "title", "text", "category"], rows)


class Libraries:
    def __init__(self) -> None:
        self.engines: dict[str, Engine] = {}
        self._pages: dict[str, str] = {}

    def read(self, library: str, origin: str) -> None:
        """Index a library, unless it is missing or undocumented. Its hits link to `origin`."""
        documents = []
        for name, docstring in docstrings_of(library).items():
            url = URL(origin) / "pages" / name
            self._pages[url.path] = f"{name}\n\n{docstring}\n"
            documents.append(Document(name, name, prose(docstring), str(url)))
        if documents:
            self.engines[library] = Engine(documents)

    def pages(self) -> Middleware:
        @web.middleware
        async def show_page(request: web.Request, handler: Handler) -> web.StreamResponse:
            page = self._pages.get(request.path)
            return web.Response(text=page) if page else await handler(request)

        return show_page
