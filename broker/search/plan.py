"""A query's plan: whom to ask first, what to send each of them, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from broker.api.search import RoutedDatabase, RouteRequest, Verdict
from broker.search.question import Question
from broker.search.relaxation import Words, relax, telling_words
from broker.search.routing import Ranking, Router
from broker.search.scope import Scope
from broker.search.waves import first_wave
from probes.records import Match, Query

#: The most queries sent to an engine that wants every word, by its place among those asked.
RELAXATIONS = (4, 4, 4, 3, 3, 3, 2, 2, 2, 2, 2, 2)
#: The best databases share out this many hits by their scores, each up to a deep page.
SHARED_HITS = 70
RIVALS = 10
MANY = 8
DEEP_PAGE = 20


@dataclass(slots=True)
class Plan:
    request: RouteRequest
    question: Question
    ranking: Ranking
    router: Router
    scope: Scope
    #: The first wave, best first.
    databases: list[str] = field(init=False)
    words: Words = field(init=False)
    #: Routing scores. A database that is too far down to be ranked has none.
    scores: dict[str, float] = field(init=False)

    def __post_init__(self) -> None:
        self.scores = dict(zip(self.ranking.databases, self.ranking.scores, strict=True))
        self.databases = self._choose()
        self.words = telling_words(self.question, self.ranking)

    @property
    def may_widen(self) -> bool:
        """A caller who names the databases, or their number, gets those and no others."""
        request = self.request
        return request.route == "auto" and not request.database and not request.budget

    def queries(
        self, database: str, match: Match, largest_page: int, limit: int = 10
    ) -> list[Query]:
        """What to send a database, so that `limit` hits can be shown."""
        question = self.question
        if match == "all":
            # Such an engine ranks by the part that it is sent, so its page is always read deep.
            depth = min(largest_page, max(limit, DEEP_PAGE))
            leaders = self.databases[: len(RELAXATIONS)]
            most = RELAXATIONS[leaders.index(database)] if database in leaders else 1
            parts = relax(question, self.words, self.ranking, self.router, database, most, depth)
        else:
            share = self.scores.get(database, 0) / (sum(self.ranking.scores[:RIVALS]) or 1)
            # Among many databases few fill half a page, and those that do are asked again.
            least = limit if len(self.databases) < MANY else (limit + 1) // 2
            depth = min(largest_page, max(least, min(DEEP_PAGE, int(share * SHARED_HITS))))
            parts = [self.words]
        return [Query(words, question.phrases, question.sent_excluded, depth) for words in parts]

    def routed(self) -> list[RoutedDatabase]:
        matching = self._matching()
        return [
            RoutedDatabase(name, round(self.scores.get(name, 0), 4), name in matching)
            for name in self.databases
        ]

    def explain(
        self, sent: Mapping[str, Sequence[Query]], widenings: Mapping[str, str]
    ) -> list[Verdict]:
        """A verdict on every database in the scope, those that were `sent` queries first."""
        first, matching = set(self.databases), self._matching()

        def reason(name: str) -> str:
            if name in first and name not in sent:
                return "the earlier pages left no hits of it to show"
            if name in first:
                return self._reason_to_ask(name, name in matching)
            if name in widenings:
                return f"the search widened: {widenings[name]}"
            if name in sent:
                return "an earlier page asked it"
            if self.request.database:
                return "the request does not name it"
            if name not in matching:
                return "none of its categories matches the query's"
            if self.request.budget:
                return "its categories match, but the budget went to better databases"
            return "its categories match, but other databases score much higher"

        return [
            Verdict(
                name,
                name in sent,
                reason(name),
                round(self.scores.get(name, 0), 4),
                [_written(query) for query in sent.get(name, ())],
            )
            for name in dict.fromkeys([*sent, *self.scores, *self.scope.databases])
        ]

    def _choose(self) -> list[str]:
        request, always = self.request, self.scope.always_asked
        if self.may_widen:
            return list(
                dict.fromkeys(
                    first_wave(self.ranking, self.router.sampled_shares)
                    + ([] if request.category else always)
                )
            )
        allowed = set(request.database or self.scope.databases)
        if request.category:
            allowed &= self._matching()
        everyone = dict.fromkeys([*always, *self.scores, *self.scope.databases])
        return [name for name in everyone if name in allowed][: request.budget]

    def _matching(self) -> set[str]:
        ranking = self.ranking
        if ranking.matching <= len(ranking.databases):
            return set(ranking.databases[: ranking.matching])
        return set(self.router.matching(dict(ranking.categories), self.scope))

    def _reason_to_ask(self, name: str, matches: bool) -> str:
        if self.request.database:
            return "the request names it"
        if self.request.route == "all":
            return "the request asks all"
        if self.scope.databases[name].always_ask:
            return "it is always asked"
        if matches:
            return "its categories match the query's, and it scores among the best"
        return "its categories do not match, but the budget has room for it"


def _written(query: Query) -> str:
    phrases = [f'"{phrase}"' for phrase in query.phrases]
    excluded = [f'-"{part}"' if " " in part else f"-{part}" for part in query.excluded]
    return " ".join([*phrases, *query.words, *excluded])
