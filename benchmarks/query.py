"""What a query costs the broker, searx and a bare aiohttp fan-out, side by side on loopback.

python -m benchmarks.query [PART OF A SCENARIO'S NAME ...]
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import query_peers
from benchmarks.backends import Backends, backends, queries, register
from benchmarks.load import Tally, serving_megabytes
from benchmarks.query_peers import Contender
from benchmarks.report import Table, machine
from tests.support.brokers import BrokerProcess

CLIENTS = 16
#: With more, searx misses its deadline at a wide fan-out, and then leaves databases out.
FEW_CLIENTS = 4
#: The systems take turns this often, so that a change in the machine's load falls on all alike.
ROUNDS = 3
WARMING_SECONDS = 1.5
#: What every system asks of a database.
HITS = 10
DISTINCT_QUERIES = 100_000


@dataclass(frozen=True)
class Scenario:
    name: str
    databases: int
    clients: int = CLIENTS
    round_seconds: float = 2
    delay: float = 0
    hung: bool = False
    #: Few enough that the warming up has sent them all.
    repeated_queries: int | None = None
    route: str = "all"


EQUAL_WORK = [
    Scenario("3 databases", 3),
    Scenario("10 databases", 10),
    Scenario("10, one client", 10, clients=1),
    Scenario("10 that take 100 ms", 10, delay=0.1),
    Scenario("50 databases", 50, clients=FEW_CLIENTS),
]
SPARING = [
    Scenario("10, one hung", 10, round_seconds=4, hung=True),
    Scenario("10, cached", 10, round_seconds=1, repeated_queries=50),
    Scenario("100, routed", 100, clients=FEW_CLIENTS, route="auto"),
]
TABLES = {
    "Equal fan-out: every system asks every database.": EQUAL_WORK,
    "Work spared: the broker suspends, caches or routes, and the others ask as usual.": SPARING,
}
COLUMNS = (
    *("Scenario", "System", "CPU-ms", "Over floor", "Over searx", "Queries/s"),
    *("p50 ms", "p99 ms", "MB", "Requests", "Found", "Errors"),
)


@dataclass
class Result:
    tally: Tally = field(default_factory=Tally)
    requests: int = 0
    megabytes: float = 0


def lasting(seconds: float, stream: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    end = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < end, stream)


def contend(scenario: Scenario, served: Backends, broker: BrokerProcess) -> dict[str, Result]:
    urls = [
        registration["url"].format(query="{query}", limit=HITS, offset=0)
        for registration in served.registrations(range(scenario.databases))
    ]
    with ExitStack() as stack:
        own_url = f"{broker.url}/v1/search?route={scenario.route}"
        contenders = {"topicbroker": Contender(broker.process.pid, own_url)}
        if query_peers.has_searx():
            contenders["searx"] = stack.enter_context(query_peers.searx(urls, scenario.clients))
        contenders["floor"] = stack.enter_context(query_peers.floor(urls))
        return measure(scenario, served, contenders)


def measure(
    scenario: Scenario, served: Backends, contenders: dict[str, Contender]
) -> dict[str, Result]:
    drawn = queries(scenario.databases, scenario.repeated_queries or DISTINCT_QUERIES)
    streams = {name: itertools.cycle(drawn) for name in contenders}
    results, shared = {name: Result() for name in contenders}, served.shared
    for name, contender in contenders.items():
        Tally().add_spell(*contender, lasting(WARMING_SECONDS, streams[name]), scenario.clients)
    shared.delay, shared.first_hangs = scenario.delay, scenario.hung
    for _, (name, contender) in itertools.product(range(ROUNDS), contenders.items()):
        result, shared.requests = results[name], 0
        stream = lasting(scenario.round_seconds, streams[name])
        result.tally.add_spell(*contender, stream, scenario.clients)
        result.requests += shared.requests
        result.megabytes = serving_megabytes(contender.pid)
    shared.delay, shared.first_hangs = 0, False
    return results


def rows(scenario: Scenario, results: dict[str, Result]) -> Iterator[tuple[str, ...]]:
    for position, (name, result) in enumerate(results.items()):
        tally, count = result.tally, len(result.tally.waits)
        yield (
            "" if position else scenario.name,
            name,
            f"{tally.cpu_ms:.2f}",
            f"{tally.cpu_ms / results['floor'].tally.cpu_ms:.2f}",
            f"{tally.cpu_ms / results['searx'].tally.cpu_ms:.3f}" if "searx" in results else "",
            f"{count / tally.seconds:.0f}",
            f"{tally.wait_ms(50):.1f}",
            f"{tally.wait_ms(99):.1f}",
            f"{result.megabytes:.0f}",
            f"{result.requests / count:.1f}",
            f"{tally.found / count:.0%}",
            f"{tally.failed}",
        )


def run(scenario: Scenario, served: Backends) -> dict[str, Result]:
    """Everything starts afresh, so that nothing is remembered from another scenario."""
    with tempfile.TemporaryDirectory() as folder, BrokerProcess(Path(folder)) as broker:
        limits = {"requests_per_second": 100_000, "page_size": HITS}
        register(broker.client, served.registrations(range(scenario.databases), limits=limits))
        return contend(scenario, served, broker)


def main(wanted: list[str]) -> None:
    if not query_peers.has_searx():
        print(query_peers.SEARX_IS_MISSING)
    print(f"{machine()} at the start.")
    with backends(max(scenario.databases for scenario in EQUAL_WORK + SPARING)) as served:
        for title, scenarios in TABLES.items():
            print(f"\n{title}\n")
            table = Table(COLUMNS, label_widths=(19, 11))
            for scenario in scenarios:
                if any(part in scenario.name for part in wanted):
                    for row in rows(scenario, run(scenario, served)):
                        table.add(*row)


if __name__ == "__main__":
    main(sys.argv[1:] or [""])
