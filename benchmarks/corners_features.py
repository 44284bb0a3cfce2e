"""What `benchmarks.corners` times, in the order of a deployment's life. It has N databases."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.backends import Backends, queries, register
from broker.api.search import SearchRequest
from broker.tables import save_table
from tests.support.brokers import BrokerProcess

JSON_LINES = "application/x-ndjson"
PAGES, AUDITED_QUERIES = 10, 10
#: For each database, so that files grow with the rest.
EXAMPLES, ITEMS = 10, 20


class Corner(NamedTuple):
    feature: str
    interface: str
    action: Callable[[], object]
    #: It changes nothing, and so can be repeated.
    is_read: bool = False


class Deployment:
    def __init__(self, broker: BrokerProcess, served: Backends, size: int, folder: Path) -> None:
        self.broker, self.served, self.size, self.folder = broker, served, size, folder
        self.client = broker.client
        # Each is used once, so that no reply comes from the cache.
        self.query = (text for text, _ in queries(size, 50_000)).__next__

    def command(self, *arguments: object) -> None:
        done = self.broker.run(*arguments)
        assert done.returncode == 0, done.stderr

    def get(self, path: str, **query: object) -> None:
        self.client.send("GET", path, query=query)

    def tool(self, name: str, **arguments: object) -> None:
        call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
        reply = self.client.call("POST", "/mcp", dict, body={"jsonrpc": "2.0", "id": 1, **call})
        assert not reply["result"].get("isError"), reply

    def file(self, name: str, rows: slice, column: str, category: Callable[[int], object]) -> Path:
        """Some of each database's documents, under a category that depends on the database."""
        items = (
            {"id": item.url, "title": item.title, "text": item.text, column: category(database)}
            for database in range(self.size)
            for item in corpus.documents(database, rows.stop)[rows]
        )
        save_table(self.folder / name, [], items)
        return self.folder / name


def corners(d: Deployment) -> Iterator[Corner]:
    for part in (registering, searching, browsing, classifying, integrating, operating):
        yield from part(d)


def registering(d: Deployment) -> Iterator[Corner]:
    client, add = d.client, partial(register, d.client)
    yield Corner("Show the help", "command", partial(d.command, "--help"), is_read=True)
    d.broker.kill()
    yield Corner("Start with no database", "command", d.broker.start)
    yield Corner("Register N", "Python", partial(add, d.served.registrations(range(d.size))))
    yield Corner("Add one", "Python", partial(add, d.served.registrations([d.size + 1])))
    url = f"{d.served.origin}/db-{d.size + 2}/search?q={corpus.COMMONEST_WORD}&n=20&start=0"
    discover = partial(d.command, "add", url, "--name=found", "--rate=100000")
    yield Corner("Add one by its URL alone", "command", discover)
    yield Corner("Change one", "Python", lambda: client.wait(client.change("db-1", {"weight": 2})))
    yield Corner("Remove one", "command", partial(d.command, "remove", "db-2"))
    file = d.folder / "databases.toml"
    yield Corner("Export N registrations", "command", partial(d.command, "export", file))
    yield Corner("Apply them, unchanged", "command", partial(d.command, "apply", file))


def searching(d: Deployment) -> Iterator[Corner]:
    client, query, read = d.client, d.query, partial(Corner, is_read=True)
    yield read("Search", "HTTP", lambda: d.get("/v1/search", q=query()))
    yield read("Search", "Python", lambda: client.search(query()))
    yield read("Search", "page", lambda: d.get("/", q=query()))
    yield read("Search", "MCP", lambda: d.tool("search", query=query()))
    yield read("Search", "command", lambda: d.command("search", query()))
    yield read("Search, as SearXNG", "HTTP", lambda: d.get("/search", q=query(), format="json"))
    yield read("Stream", "Python", lambda: list(client.stream(query())))
    yield read(
        f"Read {PAGES} pages",
        "Python",
        lambda: list(itertools.islice(client.hits(query()), 10 * PAGES)),
    )

    def of_everyone() -> SearchRequest:
        return SearchRequest(q=query(), route="all")

    yield read("Search all N", "Python", lambda: client.search(of_everyone()))
    yield read("Stream all N", "Python", lambda: list(client.stream(of_everyone())))
    yield read("Route", "HTTP", lambda: d.get("/v1/route", q=query()))
    yield read("Route", "MCP", lambda: d.tool("choose_databases", query=query()))
    file = d.folder / "queries.txt"
    file.write_text("\n".join(query() for _ in range(AUDITED_QUERIES)))
    yield Corner(f"Audit {AUDITED_QUERIES} queries", "command", partial(d.command, "audit", file))


def browsing(d: Deployment) -> Iterator[Corner]:
    read = partial(Corner, is_read=True)
    yield read("List 50", "HTTP", partial(d.get, "/v1/databases", limit=50))
    yield read("List 50", "page", partial(d.get, "/databases"))
    yield read("List N", "Python", d.client.databases)
    yield read("List N", "command", partial(d.command, "list"))
    yield read("Explain one", "page", partial(d.get, "/databases/db-1"))
    yield read("Show the taxonomy", "HTTP", partial(d.get, "/v1/taxonomy"))
    yield read("Show the taxonomy", "page", partial(d.get, "/topics"))
    yield read("Show the taxonomy", "MCP", partial(d.tool, "browse_topics"))
    yield read("Show the taxonomy", "command", partial(d.command, "taxonomy", "show"))
    yield read("Scrape the metrics", "HTTP", partial(d.get, "/metrics"))


def classifying(d: Deployment) -> Iterator[Corner]:
    client, taxonomy = d.client, partial(d.command, "taxonomy")
    yield Corner("Reclassify one", "Python", lambda: client.wait(client.reclassify(["db-1"])))
    yield Corner("Learn again, reclassify N", "command", partial(d.command, "reclassify"))
    yield Corner("Export the taxonomy", "command", partial(taxonomy, "export", d.folder / "t.csv"))
    examples = d.file("examples.jsonl", slice(EXAMPLES), "categories", lambda n: [_path(n)])
    yield Corner(f"Upload {EXAMPLES} N examples", "command", partial(taxonomy, "load", examples))


def integrating(d: Deployment) -> Iterator[Corner]:
    client, feature = d.client, f"Integrate {ITEMS} N items"
    master = d.file("master.jsonl", slice(EXAMPLES), "category", _path)
    source = d.file("source.jsonl", slice(EXAMPLES, EXAMPLES + ITEMS), "category", "S{}".format)
    files = ("--master", master, "--source", source, "--output", d.folder / "placed.csv")
    yield Corner(feature, "command", partial(d.command, "integrate", *files))
    upload = partial(client.import_catalog, "shop", source.read_bytes(), JSON_LINES)
    yield Corner(feature, "Python", lambda: client.wait(upload()))
    yield Corner("Review 50 of them", "page", partial(d.get, "/catalogs/shop", tab="items"), True)
    yield Corner("Download them", "Python", partial(client.download_catalog, "shop"))


def operating(d: Deployment) -> Iterator[Corner]:
    backup, elsewhere = d.folder / "backup", d.folder / "restored"
    yield Corner("Back up", "command", partial(d.command, "backup", backup))
    yield Corner("Restore", "command", partial(d.command, "restore", backup, "--data", elsewhere))
    d.broker.kill()
    yield Corner("Restart with N", "command", d.broker.start)


def _path(database: int) -> str:
    subject = corpus.subject_of(database)
    return f"field {subject // 10} > subject {subject}"
