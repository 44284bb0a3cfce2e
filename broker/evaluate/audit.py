"""What routing costs in results and saves in requests, measured on a running server.

It needs no judgments: the top hits from asking every database are taken as the truth.
"""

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


class Cost(Struct, frozen=True):
    """Means over the queries."""

    #: The part of the true top hits that lies in the databases asked.
    recall: float
    #: The part of them that is also in its own top hits, where others may have displaced them.
    kept: float
    databases: float
    requests: float


class Point(Struct, frozen=True):
    """What asking the best `budget` databases would give."""

    budget: int
    recall: float
    requests: float


class Advice(Struct, frozen=True):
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
    curve: list[Point]
    wanted_recall: float
    #: The least budget that reaches the wanted recall, as measured by using it. None if routing
    #: reaches it already, or if only asking all does.
    advice: Advice | None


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


def _is_kept(hit: Hit, results: Results) -> bool:
    copies = {(copy.database, copy.id) for copy in hit.copies}
    return any(
        (copy.database, copy.id) in copies for found in results.hits for copy in found.copies
    )


def _is_reached(hit: Hit, results: Results) -> bool:
    holders = {copy.database for copy in hit.copies}
    return any(outcome.name in holders for outcome in results.databases)


def _cost(trials: Sequence[_Trial], answers: Sequence[Results]) -> Cost:
    pairs = [(trial.everyone.hits, found) for trial, found in zip(trials, answers, strict=True)]
    return Cost(
        fmean(fmean(_is_reached(hit, found) for hit in hits) for hits, found in pairs),
        fmean(fmean(_is_kept(hit, found) for hit in hits) for hits, found in pairs),
        fmean(len(found.databases) for found in answers),
        fmean(sum(outcome.requests for outcome in found.databases) for found in answers),
    )


def _missed(trials: Iterable[_Trial]) -> list[Miss]:
    losses: dict[str, Counter[str]] = {}
    for trial in trials:
        for hit in trial.everyone.hits:
            if not _is_reached(hit, trial.routed):
                losses.setdefault(hit.database, Counter())[trial.query] += 1
    misses = (
        Miss(name, lost.total(), len(lost), lost.most_common(1)[0][0])
        for name, lost in losses.items()
    )
    return sorted(misses, key=lambda miss: (-miss.hits, miss.database))


def _curve(trials: Sequence[_Trial]) -> Iterator[Point]:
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
    for budget, (reached, requests) in enumerate(sums, 1):
        yield Point(budget, round(reached / len(trials), 9), requests / len(trials))


def _advise(
    client: Client, trials: list[_Trial], curve: list[Point], recall: float
) -> Advice | None:
    budget = next((point.budget for point in curve[:-1] if point.recall >= recall), None)
    if budget is None:
        return None
    tried = progress(trials, f"Trying a budget of {budget}")
    return Advice(budget, _cost(trials, [_search(client, t.query, budget=budget) for t in tried]))
