"""Running a testbed's queries through the real broker and through the baselines."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from broker.api.search import LONGEST_QUERY, SearchRequest
from broker.demo.engines import Engine
from broker.demo.local import LocalBroker, local_broker
from broker.errors import InvalidInputError
from broker.evaluate.baselines import Cori, Redde, central_index, fuse
from broker.evaluate.testbed import Testbed
from broker.progress import progress
from broker.settings import Settings
from broker.text import analyser_for

DEPTH = 10
#: Quality is measured here, and must not depend on how busy the machine is.
TIMEOUT_MS = 60_000


class System(NamedTuple):
    name: str
    #: How many databases it may ask, if that is fixed.
    budget: int | None = None


class Answer(NamedTuple):
    documents: list[str]
    databases: int
    requests: int


CENTRAL = System("central index")
Runs: TypeAlias = dict[System, list[Answer]]


def run_systems(testbed: Testbed, settings: Settings, sample: int, budgets: Sequence[int]) -> Runs:
    """Every system's answer to each of the testbed's queries, in their order."""
    _check(testbed)
    engines = {
        _name(number, database.name): Engine(database.documents, database.match, database.snippets)
        for number, database in enumerate(progress(testbed.databases, "Indexing"), 1)
    }
    with local_broker(settings) as local:
        if testbed.examples:
            local.client.wait(local.client.replace_taxonomy(testbed.examples.read_bytes()))
        for job in progress(local.add(engines, sample), "Learning the databases"):
            local.client.wait(job)
        systems = _systems(local, settings, budgets)
        runs: Runs = {system: [] for system in systems}
        for query in progress(testbed.queries, "Searching"):
            for system, answer in systems.items():
                runs[system].append(answer(query.text))
    return runs


def _name(number: int, file_name: str) -> str:
    """A name that the broker accepts, by which its messages can be traced to the file."""
    return re.sub(r"[^A-Za-z0-9.-]", "_", f"{number}-{file_name}")[:100]


def _check(testbed: Testbed) -> None:
    known = {document.id for database in testbed.databases for document in database.documents}
    if not any(known.intersection(query.relevant) for query in testbed.queries):
        raise InvalidInputError(
            "no query of the testbed has a relevant document in its databases. Put rows of "
            '{"text", "relevant": [document id]} in its queries.jsonl.'
        )
    for number, query in enumerate(testbed.queries, 1):
        if not query.text.strip() or len(query.text) > LONGEST_QUERY:
            raise InvalidInputError(
                f"query {number} of queries.jsonl must have 1 to {LONGEST_QUERY:,} characters."
            )


def _systems(
    local: LocalBroker, settings: Settings, budgets: Sequence[int]
) -> dict[System, Callable[[str], Answer]]:
    """CORI and ReDDE get the broker's samples and its merging, so only the choice differs."""
    engines, samples = local.served.engines, local.samples()
    central = central_index(engine.documents for engine in engines.values())
    selectors = {
        "CORI": cache(Cori(samples, analyser_for(settings.language)).rank),
        "ReDDE": cache(Redde(samples).rank),
    }

    def ask_chosen(rank: Callable[[str], list[str]], budget: int, query: str) -> Answer:
        return _ask(local, query, database=tuple(rank(query)[:budget]))

    systems: dict[System, Callable[[str], Answer]] = {System("topicbroker"): partial(_ask, local)}
    for budget in sorted({min(budget, len(engines)) for budget in budgets}):
        systems[System("topicbroker", budget)] = partial(_ask, local, budget=budget)
        for name, rank in selectors.items():
            systems[System(name, budget)] = partial(ask_chosen, rank, budget)
    systems[System("topicbroker route=all")] = partial(_ask, local, route="all")
    systems[System("rank fusion")] = partial(_ask_and_fuse, engines)
    systems[CENTRAL] = lambda query: Answer(_top(central, query), 1, 1)
    return systems


def _ask(local: LocalBroker, query: str, **options: Any) -> Answer:
    request = SearchRequest(q=query, limit=DEPTH, timeout_ms=TIMEOUT_MS, **options)
    results = local.client.search(request)
    return Answer(
        list(dict.fromkeys(hit.id for hit in results.hits)),
        len(results.databases),
        sum(outcome.requests for outcome in results.databases),
    )


def _ask_and_fuse(engines: Mapping[str, Engine], query: str) -> Answer:
    """Databases that share no document all tie, so their order is left to chance."""
    shuffled = random.Random(query).sample(list(engines.values()), len(engines))
    fused = fuse(_top(engine, query) for engine in shuffled)
    return Answer(fused[:DEPTH], len(engines), len(engines))


def _top(engine: Engine, query: str) -> list[str]:
    return [document.id for document in engine.search(query, DEPTH)[1]]
