"""One score for hits from any database. Their own scores are not comparable, and are not used."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from broker.arrays import Floats
from broker.search.answers import Answer
from broker.search.index import saturation
from broker.search.plan import Plan
from broker.text import words
from probes.records import Document

LONGEST_TEXT = 30_000


class Candidate(Struct, gc=False):
    document: Document
    answer: Answer
    #: Its position on the answer's page.
    rank: int


class Scores:
    def __init__(self, candidates: Sequence[Candidate], plan: Plan) -> None:
        question, ranking, router, scope = plan.question, plan.ranking, plan.router, plan.scope
        self.question, self.analyser = question, router.analyser
        self.texts = [words(c.document.full_text[:LONGEST_TEXT]) for c in candidates]
        terms = [list(filter(None, map(router.analyser.term, text))) for text in self.texts]
        counts = np.array(
            [[text.count(t) for t in question.terms] for text in terms], float
        ).reshape(len(terms), len(question.terms))
        lengths = np.array([len(text) for text in terms])[:, None] / scope.mean_length
        self.holds = counts > 0
        self.parts: dict[str, Floats] = {
            "bm25": saturation(counts, lengths) @ np.array(ranking.idf)
        }

    def matching_words(self, candidate: int) -> set[str]:
        return {w for w in self.texts[candidate] if self.analyser.term(w) in self.question.terms}
