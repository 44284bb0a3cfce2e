"""What to send each database. One that wants every word gets parts of a long question."""

from heapq import nlargest
from operator import mul

from broker.search.question import Question
from broker.search.routing import Ranking, Router

Words = tuple[str, ...]

MOST_WORDS = 32


def telling_words(question: Question, ranking: Ranking) -> Words:
    """The words as typed; of a very long question, the ones that tell most."""
    if len(question.tokens) <= MOST_WORDS:
        return tuple(question.tokens)
    worth = dict(zip(question.terms, map(mul, ranking.idf, ranking.support), strict=True))
    best = nlargest(
        MOST_WORDS,
        question.tokens,
        lambda token: sum(map(worth.__getitem__, question.tokens[token])),
    )
    return tuple(token for token in question.tokens if token in best)


def relax(
    question: Question, ranking: Ranking, router: Router, database: str, most: int, page: int
) -> list[Words]:
    return [telling_words(question, ranking)[:3]]
