"""What routing costs in results and saves in requests, measured on a running server.

It needs no judgments: the top hits from asking every database are taken as the truth.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any, NamedTuple

from msgspec import Struct

from broker.api.search import MOST_DATABASES, Hit, Results, RouteRequest, SearchRequest
from broker.client import Client
from broker.errors import InvalidInputError
from broker.progress import progress

DEPTH = 10
#: Generous, so that a slow database is not mistaken for one that routing missed.
TIMEOUT_MS = 20_000
#: A budget that falls short when it is tried is raised by this factor.
RAISE = 1.5


class Cost(Struct, frozen=True):
    """Means over the queries. `recall` is the part of the top hits from asking all that is kept."""

    recall: float
    databases: float
    requests: float


class Budget(Struct, frozen=True):
    budget: int
    cost: Cost


class Miss(Struct, frozen=True):
    """A database that held top hits which were lost because it was not asked."""

    database: str
    hits: int
    queries: int
    example: str


class Audit(Struct, frozen=True):
    queries: int
    #: Queries for which no database has a hit. They count in no figure.
    without_hits: int
    #: The databases that failed to answer, with the number of queries.
    failures: dict[str, int]
    routed: Cost
    everyone: Cost
    requests_saved: float
    missed: list[Miss]
    #: Estimated from where the top hits lie in each query's order of databases.
    curve: list[Budget]
    wanted_recall: float
    #: A budget that was tried and reached the wanted recall; None if routing does so already,
    #: or if only asking all does.
    advice: Budget | None


class _Trial(NamedTuple):
    query: str
    routed: Results
    everyone: Results
    #: The databases in the order in which a growing budget takes them in.
    order: list[str]


def audit(client: Client, queries: Sequence[str], recall: float) -> Audit:
    every_trial = [_try(client, query) for query in progress(queries, "Asking routed and all")]
    trials = [trial for trial in every_trial if trial.everyone.hits]
    if not trials:
        raise InvalidInputError(
            "no database has a hit for any of the queries. See that `topicbroker list` shows "
            "databases that are ready, and that the queries are on their subjects."
        )
    routed = _cost(trials, [trial.routed for trial in trials])
    everyone = _cost(trials, [trial.everyone for trial in trials])
    curve = list(_curve(trials))
    failures = Counter(
        name
        for trial in every_trial
        for name in {
            outcome.name
            for outcome in trial.routed.databases + trial.everyone.databases
            if outcome.status != "ok"
        }
    )
    return Audit(
        queries=len(trials),
        without_hits=len(queries) - len(trials),
        failures=dict(sorted(failures.items(), key=lambda item: (-item[1], item[0]))),
        routed=routed,
        everyone=everyone,
        requests_saved=1 - routed.requests / everyone.requests,
        missed=_missed(trials),
        curve=curve,
        wanted_recall=recall,
        advice=_advise(client, trials, curve, recall) if routed.recall < recall else None,
    )


def _try(client: Client, query: str) -> _Trial:
    route = client.route(RouteRequest(q=query, budget=MOST_DATABASES))
    order = [database.name for database in route.databases]
    return _Trial(query, _search(client, query), _search(client, query, route="all"), order)


def _search(client: Client, query: str, **options: Any) -> Results:
    return client.search(SearchRequest(q=query, limit=DEPTH, timeout_ms=TIMEOUT_MS, **options))


def _lost(trial: _Trial, results: Results) -> list[Hit]:
    """The true top hits of which `results` has no copy."""
    found = {(copy.database, copy.id) for hit in results.hits for copy in hit.copies}
    return [
        hit
        for hit in trial.everyone.hits
        if found.isdisjoint((copy.database, copy.id) for copy in hit.copies)
    ]


def _cost(trials: Sequence[_Trial], answers: Sequence[Results]) -> Cost:
    pairs = zip(trials, answers, strict=True)
    return Cost(
        fmean(1 - len(_lost(trial, found)) / len(trial.everyone.hits) for trial, found in pairs),
        fmean(len(found.databases) for found in answers),
        fmean(sum(outcome.requests for outcome in found.databases) for found in answers),
    )


def _missed(trials: Iterable[_Trial]) -> list[Miss]:
    losses: dict[str, Counter[str]] = {}
    for trial in trials:
        asked = {outcome.name for outcome in trial.routed.databases}
        for hit in _lost(trial, trial.routed):
            if asked.isdisjoint(copy.database for copy in hit.copies):
                losses.setdefault(hit.database, Counter())[trial.query] += 1
    misses = (
        Miss(name, lost.total(), len(lost), lost.most_common(1)[0][0])
        for name, lost in losses.items()
    )
    return sorted(misses, key=lambda miss: (-miss.hits, miss.database))


def _curve(trials: Sequence[_Trial]) -> Iterator[Budget]:
    """For each budget, the top hits that its databases hold, at no further request."""
    longest = max(len(trial.order) for trial in trials)
    gains, prices = [0.0] * longest, [0] * longest
    for trial in trials:
        places = {name: place for place, name in enumerate(trial.order)}
        for hit in trial.everyone.hits:
            if held := [places[copy.database] for copy in hit.copies if copy.database in places]:
                gains[min(held)] += 1 / len(trial.everyone.hits)
        for outcome in trial.everyone.databases:
            if outcome.name in places:
                prices[places[outcome.name]] += outcome.requests
    sums = zip(accumulate(gains), accumulate(prices), strict=True)
    for budget, (kept, requests) in enumerate(sums, 1):
        yield Budget(budget, Cost(kept / len(trials), budget, requests / len(trials)))


def _advise(
    client: Client, trials: list[_Trial], curve: list[Budget], recall: float
) -> Budget | None:
    """Merging sees fewer hits under a budget and may rank them otherwise, so the curve is tried."""
    budget = next((point.budget for point in curve if point.cost.recall >= recall), len(curve))
    while budget < len(curve):
        tried = progress(trials, f"Trying a budget of {budget}")
        cost = _cost(trials, [_search(client, trial.query, budget=budget) for trial in tried])
        if cost.recall >= recall:
            return Budget(budget, cost)
        budget = math.ceil(budget * RAISE)
    return None
