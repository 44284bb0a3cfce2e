"""`topicbroker demo`"""

import os
import shlex
import shutil
import signal
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from broker.cli.output import print_table, say

if TYPE_CHECKING:
    from broker.client import Client
    from broker.demo.local import LocalBroker

commands = typer.Typer()

SAMPLE = 100
#: Served but not registered, for the user to add.
SPARE = "difflib"
QUERIES = ("fourier transform", "parse an email header", "cancel a running task")


@commands.command()
def demo(
    port: Annotated[int | None, typer.Option(help="The port to listen on. [default: 8750]")] = None,
    browser: Annotated[bool, typer.Option(help="Open the search page.")] = True,
) -> None:
    """Try it on the documentation of the installed libraries. It needs no network."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, _stop_once)
    with suppress(KeyboardInterrupt):
        _run(port, browser)
    say("\nStopped. The demo's data is deleted.")


def _run(port: int | None, browser: bool) -> None:
    from broker.demo.docstrings import LIBRARIES
    from broker.demo.libraries import Libraries, write_catalog
    from broker.demo.local import local_broker
    from broker.progress import progress
    from broker.server.pages.session import sign_in_link
    from broker.settings import load_settings

    wishes, libraries = load_settings(port=port), Libraries()
    with local_broker(wishes, wishes.port, [libraries.pages()]) as local:
        for library in progress(LIBRARIES, "Indexing the installed libraries' documentation"):
            libraries.read(library, local.served.origin)
        documents = sum(len(engine.documents) for engine in libraries.engines.values())
        say(f"{len(libraries.engines)} search engines on loopback hold {documents:,} documents.")
        jobs = local.add(libraries.engines, SAMPLE)
        for job in progress(jobs, "Learning each engine through its search box"):
            local.client.wait(job)
        libraries.read(SPARE, local.served.origin)
        local.served.engines.update(libraries.engines)
        _print_topics(local.client)
        for query in QUERIES:
            _print_search(local.client, query, len(jobs))
        link = sign_in_link(local.broker, local.client.url)
        catalog = local.broker.settings.data / "catalog.csv"
        write_catalog(catalog)
        _print_invitation(local, catalog, link)
        if browser:
            _open_browser(link)
        while True:
            signal.pause()


def _print_topics(client: "Client") -> None:
    topics = client.taxonomy().categories
    say(f"\nFrom the samples alone it learned {len(topics)} topics. The broadest:\n")
    rows = (
        [topic.label, ", ".join(holder.name for holder in client.category(topic.id).databases[:4])]
        for topic in topics
        if topic.parent is None
    )
    print_table(["Topic", "Mostly in"], rows)


def _print_search(client: "Client", query: str, databases: int) -> None:
    from broker.api.search import SearchRequest

    results = client.search(SearchRequest(q=query, limit=3))
    asked = [outcome.name for outcome in results.databases]
    say(f"\n$ topicbroker search {query}")
    for category in results.categories[:1]:
        say(f"  topic  {category.path}")
    say(f"  asked  {len(asked)} of {databases}: {', '.join(asked)}")
    for rank, hit in enumerate(results.hits, 1):
        say(f"  {rank:5}  {hit.title}")


def _print_invitation(local: "LocalBroker", catalog: Path, link: str) -> None:
    say(f"\nReady at {local.client.url} (Ctrl-C stops it). In another terminal:\n")
    if not shutil.which("topicbroker"):
        say(f'  export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"')
    say(f"  export TOPICBROKER_URL={local.client.url}")
    say(f"  export TOPICBROKER_ADMIN_TOKEN={local.admin_token}")
    say("  topicbroker search symmetric matrix eigenvalues")
    say("  topicbroker taxonomy show")
    say(f"  topicbroker add '{local.served.origin}/{SPARE}/search?q=lines&n=10&start=0' --rate 100")
    say(f"\nTo sort a catalog into these topics, upload {catalog} at /catalogs.")
    say(f"For the next few minutes this link signs a browser in as the admin:\n  {link}")


def _open_browser(url: str) -> None:
    import webbrowser

    # Without a desktop, a text browser would take over the terminal.
    has_desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_desktop and sys.stdout.isatty():
        webbrowser.open(url)


def _stop_once(*_: object) -> None:
    """A second Ctrl-C must not interrupt the clearing up, which `make` would otherwise cause."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt
