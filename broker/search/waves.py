"""Which databases to ask: the first wave by the samples, the second by what the first returned."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from broker.arrays import Bools
from broker.search.question import Question
from broker.search.routing import LONGEST_RANKING, Ranking

#: A database is asked if its score is at least this part of the best one's.
LEAST_SCORE = 0.1
FEWEST = 3
MOST = 8
#: The size of a second wave, unless it looks for a word that no sample holds.
SECOND_WAVE = 12
#: A query of up to this many terms may name one document, which would hold them all.
SHORT_QUERY = 5
#: The part of a query's weight that words found nowhere must have, to be looked for everywhere.
LEAST_MISSING = 0.3


class Widening(NamedTuple):
    databases: list[str]
    reason: str


def first_wave(ranking: Ranking) -> list[str]:
    """The best databases that match: few if one stands out, more if the samples leave doubt."""
    scores = ranking.scores[: min(MOST, ranking.matching)]
    close = sum(score >= LEAST_SCORE * scores[0] for score in scores)
    return ranking.databases[: min(len(scores), max(FEWEST, close))]


def second_wave(
    question: Question,
    ranking: Ranking,
    asked: Collection[str],
    failed: int,
    holds: Bools,
    wanted: int,
) -> Widening | None:
    """`holds[h, t]` says whether hit `h` of the first wave holds the question's term `t`."""
    missing = ~holds.any(0) & np.array(ranking.unsampled, bool)
    if missing.any() and np.dot(ranking.weights, missing) >= LEAST_MISSING * sum(ranking.weights):
        count, reason = LONGEST_RANKING, "a word of the query is in no sample and in no hit"
    elif not ranking.matching:
        count, reason = LONGEST_RANKING, "the query matches no category"
    elif len(holds) < wanted:
        count, reason = SECOND_WAVE, "the first databases gave too few hits"
    elif len(question.terms) <= SHORT_QUERY and not holds.all(1).any():
        count, reason = SECOND_WAVE, "no hit held every word of the query"
    elif failed:
        count, reason = failed, "some of the first databases did not answer"
    else:
        return None
    databases = [name for name in ranking.databases if name not in asked][:count]
    return Widening(databases, reason) if databases else None
