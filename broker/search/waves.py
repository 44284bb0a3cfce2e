"""Which databases to ask: the first wave by the samples, later ones by the hits so far."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from broker.arrays import Bools
from broker.search.routing import LONGEST_RANKING, Ranking

#: A database is asked if its score is at least this part of the best one's.
LEAST_SCORE = 0.3
#: A sample that is a smaller part of its database says less, so the bar is lowered for it, ...
TELLING_SHARE = 0.1
#: ... down to this part of its height.
LEAST_CERTAINTY = 0.25
FEWEST = 3
MOST = 10
#: The size of the second wave.
SECOND_WAVE = 12
#: A query of up to this many terms may name one document, so it widens until a hit is like it.
LONGEST_NAME = 10
#: Such a hit holds this part of the query's weight or, if less, what this many terms weigh.
ENOUGH_WEIGHT = 0.85
ENOUGH_TERMS = 4.5
#: Words found nowhere are looked for everywhere if the query has few terms, or if they have this
#: part of its weight. In a long question they are mostly typing errors.
FEW_TERMS = 3
LEAST_MISSING = 0.5


class Widening(NamedTuple):
    databases: list[str]
    reason: str


def first_wave(ranking: Ranking, sampled_shares: Mapping[str, float]) -> list[str]:
    """The best databases that match: few if one stands out, more if the samples leave doubt."""
    count = min(2 * MOST, ranking.matching)
    contenders = list(zip(ranking.databases[:count], ranking.scores[:count], strict=True))

    def is_close(name: str, score: float) -> bool:
        certainty = min(1, max(LEAST_CERTAINTY, sampled_shares[name] / TELLING_SHARE))
        return score >= LEAST_SCORE * certainty * ranking.scores[0]

    sure = [name for name, _ in contenders[:FEWEST]]
    return (sure + [name for name, score in contenders[FEWEST:] if is_close(name, score)])[:MOST]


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
        if _falls_short(holds, ranking.weights):
            return _more(ranking, asked, SECOND_WAVE, "no hit held enough of the query's words")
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
    least = LEAST_MISSING * sum(ranking.weights) if len(missing) > FEW_TERMS else 0
    if np.dot(ranking.weights, missing) > least:
        return _more(ranking, asked, LONGEST_RANKING, "a word of the query was found nowhere")
    return None


def _falls_short(holds: Bools, weights: list[float]) -> bool:
    enough = sum(weights) * min(ENOUGH_WEIGHT, ENOUGH_TERMS / max(1, len(weights)))
    return len(weights) <= LONGEST_NAME and bool((holds @ weights).max() < enough)


def _more(ranking: Ranking, asked: Collection[str], count: int, reason: str) -> Widening | None:
    databases = [name for name in ranking.databases if name not in asked][:count] if count else []
    return Widening(databases, reason) if databases else None
