"""Which databases to ask: the first wave by the samples, later ones by the hits so far."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from broker.arrays import Bools
from broker.search.routing import LONGEST_RANKING, Ranking

#: A database is asked if its score is at least this part of the best one's.
LEAST_SCORE = 0.25
FEWEST = 3
MOST = 10
#: The size of the second wave.
SECOND_WAVE = 12
#: A query of up to this many terms may name one document, which would hold them all.
SHORT_QUERY = 5
#: The part of a query's weight that words found nowhere must have, to be looked for everywhere.
LEAST_MISSING = 0.5


class Widening(NamedTuple):
    databases: list[str]
    reason: str


def first_wave(ranking: Ranking) -> list[str]:
    """The best databases that match: few if one stands out, more if the samples leave doubt."""
    scores = ranking.scores[: min(MOST, ranking.matching)]
    close = sum(score >= LEAST_SCORE * scores[0] for score in scores)
    return ranking.databases[: min(len(scores), max(FEWEST, close))]


def second_wave(
    ranking: Ranking, asked: Collection[str], holds: Bools, wanted: int, failed: int
) -> Widening | None:
    """`holds[h, t]` says whether hit `h` so far holds the question's term `t`."""
    if not ranking.matching:
        return _more(ranking, asked, LONGEST_RANKING, "the query matches no category")
    # If most databases are slow or down, few hits say nothing, and a wider search only adds load.
    if 2 * failed <= len(asked):
        if len(holds) < wanted:
            return _more(ranking, asked, SECOND_WAVE, "the first databases gave too few hits")
        if holds.shape[1] <= SHORT_QUERY and not holds.all(1).any():
            return _more(ranking, asked, SECOND_WAVE, "no hit held every word of the query")
    return _more(ranking, asked, failed, "some of the first databases did not answer")


def last_wave(
    ranking: Ranking, asked: Collection[str], holds: Bools, failed: int
) -> Widening | None:
    """Look everywhere for a rare name or an identifier, of which the samples can say nothing."""
    if 2 * failed > len(asked):
        return None
    missing = ~holds.any(0) & np.array(ranking.unsampled, bool)
    if not len(holds):
        return _more(ranking, asked, LONGEST_RANKING, "no database so far had a hit")
    if np.dot(ranking.weights, missing) > LEAST_MISSING * sum(ranking.weights):
        return _more(ranking, asked, LONGEST_RANKING, "a word of the query was found nowhere")
    return None


def _more(ranking: Ranking, asked: Collection[str], count: int, reason: str) -> Widening | None:
    databases = [name for name in ranking.databases if name not in asked][:count] if count else []
    return Widening(databases, reason) if databases else None
