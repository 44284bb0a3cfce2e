"""Merging the databases' answers into one ranking, and cutting a page from it."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from broker.api.search import Copy, Hit
from broker.arrays import Floats
from broker.search import feedback
from broker.search.answers import Answer, Candidate
from broker.search.duplicates import Duplicates, fingerprints
from broker.search.plan import Plan
from broker.search.pool import TEXT, TITLE, Pool
from broker.search.scoring import score
from broker.search.snippets import highlights, snippet


class MergedPage(NamedTuple):
    hits: list[Hit]
    #: The fingerprints of the hits and their copies.
    shown: set[int]
    #: The answers with hits that are left for later pages, by the best such hit.
    unfinished: list[Answer]


def admit(answer: Answer, plan: Plan, shown: Set[int]) -> list[Candidate]:
    """The hits that obey the query's operators, and that no earlier page showed."""
    question, analyser = plan.question, plan.router.analyser
    kept = [Candidate(document, answer) for document in answer.page.documents]
    if question.phrases or question.excluded:
        phrases = not answer.has_phrases
        kept = [hit for hit in kept if question.admits(hit.document, analyser, phrases=phrases)]
    if shown:
        kept = [hit for hit in kept if shown.isdisjoint(fingerprints(hit))]
    return kept


class Merge:
    """A hit's score is a sum of named parts. A document ranks where its best copy does."""

    def __init__(self, candidates: Sequence[Candidate], plan: Plan) -> None:
        self.pool = Pool(candidates, plan.question, plan.router)
        self._duplicates = Duplicates(self.pool)
        self._parts = score(self.pool, plan)
        self.scores: Floats = sum(self._parts.values(), np.zeros(len(candidates)))
        self._order: list[int] = (-self.scores).argsort(kind="stable").tolist()
        if len(best := self.best(feedback.DEPTH)) > 1:
            likeness = feedback.feedback(self.pool, np.array(best), self.scores, plan.scope.idf)
            self.add("feedback", best, likeness)

    def add(self, name: str, hits: list[int], gains: Floats) -> None:
        """Raise the scores of some hits."""
        part = self._parts[name] = np.zeros(len(self.scores))
        part[hits] = gains
        self.scores = self.scores + part
        self._order = (-self.scores).argsort(kind="stable").tolist()

    def best(self, count: int) -> list[int]:
        """The best copy of each of the best documents."""
        best: dict[int, int] = {}
        for hit in self._order:
            best.setdefault(self._duplicates.copies(hit)[0], hit)
            if len(best) == count:
                break
        return list(best.values())

    def page(self, limit: int, explain: bool = False) -> MergedPage:
        best, candidates = self.best(limit), self.pool.candidates
        taken = {copy for hit in best for copy in self._duplicates.copies(hit)}
        return MergedPage(
            [self._present(hit, explain) for hit in best],
            set().union(*[fingerprints(candidates[hit]) for hit in taken]),
            list(
                dict.fromkeys([candidates[hit].answer for hit in self._order if hit not in taken])
            ),
        )

    def _present(self, hit: int, explain: bool) -> Hit:
        pool, candidate = self.pool, self.pool.candidates[hit]
        document = candidate.document
        passage, marked = snippet(document.text, pool.occurrences(hit, TEXT))
        copies = [candidate, *(pool.candidates[copy] for copy in self._duplicates.copies(hit))]
        urls = {(copy.answer.database, copy.document.id): copy.document.url for copy in copies}
        parts = self._parts.items() if explain else ()
        return Hit(
            id=document.id,
            database=candidate.answer.database,
            url=document.url,
            title=document.title,
            snippet=passage,
            score=round(self.scores.item(hit), 4),
            highlights=marked,
            title_highlights=highlights(pool.occurrences(hit, TITLE)),
            copies=[Copy(*identity, url) for identity, url in urls.items()],
            doi=document.doi,
            explanation={name: round(part.item(hit), 4) for name, part in parts} or None,
        )
