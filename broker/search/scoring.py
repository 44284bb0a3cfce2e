"""One score for hits from any database. Their own scores are not comparable, and are not used."""

import numpy as np

from broker.arrays import Floats
from broker.search.index import saturation
from broker.search.plan import Plan
from broker.search.pool import Pool

# The best BM25 score among the hits is 1, and the weights below are on that scale.

#: How many occurrences in the text one in the title is worth.
TITLE_COUNT = 1.5
TITLE_WEIGHT = 0.3
COVERAGE_WEIGHT = 0.3
LITERAL_WEIGHT = 1.0
DATABASE_WEIGHT = 0.1
#: How far an excerpt's score gives way to its database's order, and what its unseen rest adds.
TRUST_IN_ORDER = 0.8
UNSEEN_REST = 0.2
#: A shorter text from a database that returns excerpts is probably whole.
SHORTEST_EXCERPT = 100
#: Orders the hits about which the text says nothing.
RANK_WEIGHT = 0.001


def score(pool: Pool, plan: Plan) -> dict[str, Floats]:
    """The parts of each hit's score, by the names that explanations give them."""
    weights = np.array(plan.ranking.weights)
    counts = pool.counts + (TITLE_COUNT - 1) * pool.in_title
    bm25 = saturation(counts, pool.lengths[:, None] / plan.scope.mean_length) @ weights
    bm25 /= bm25.max(initial=0) or 1

    shares = weights / (weights.sum() or 1)
    coverage = ((pool.counts > 0) @ shares) ** 2
    routing = pool.by_hit([plan.scores.get(answer.database, 0) for answer in pool.answers])
    # A hit that holds the whole query needs no one to speak for it.
    doubt = 1 - coverage
    parts = {
        "bm25": bm25,
        "coverage": COVERAGE_WEIGHT * coverage**2,
        "title": TITLE_WEIGHT * ((pool.in_title > 0) @ shares) ** 2,
        "database": DATABASE_WEIGHT * np.log(routing + 0.1) * doubt,
        "own_order": _own_order(pool, plan, bm25) * (1 - coverage**2) + _tie_breaks(pool),
    }
    if literals := plan.question.literals:
        texts = [hit.document.full_text.lower() for hit in pool.candidates]
        held = np.array([sum(literal in text for literal in literals) for text in texts])
        parts["literal"] = LITERAL_WEIGHT * held / len(plan.question.tokens)
    return parts


def _own_order(pool: Pool, plan: Plan, bm25: Floats) -> Floats:
    """An engine read the whole texts, so its n-th excerpt is drawn to its n-th best score."""
    index, positions = plan.router.index, plan.router.positions
    informed = [
        answer.ranked and not answer.has_all_words and index.snippets[positions[answer.database]]
        for answer in pool.answers
    ]
    if not any(informed):
        return np.zeros(len(bm25))
    is_cut = [len(hit.document.text) >= SHORTEST_EXCERPT for hit in pool.candidates]
    due = bm25[np.lexsort((-bm25, pool.by_hit(range(len(informed)))))]
    return (TRUST_IN_ORDER * (due - bm25) + UNSEEN_REST * due) * pool.by_hit(informed) * is_cut


def _tie_breaks(pool: Pool) -> Floats:
    ranks = np.arange(len(pool.candidates)) - pool.by_hit(np.cumsum([0, *pool.sizes])[:-1])
    return RANK_WEIGHT / (1 + ranks)
