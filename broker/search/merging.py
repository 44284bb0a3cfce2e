"""Merging the databases' answers into one ranking, and cutting a page from it."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from broker.api.search import Copy, Hit
from broker.arrays import Floats
from broker.search.answers import Answer
from broker.search.duplicates import Duplicates, fingerprints
from broker.search.plan import Plan
from broker.search.question import Question
from broker.search.scoring import LONGEST_TEXT, Candidate, Scores
from broker.search.snippets import excerpt, highlights
from broker.text import Analyser


class MergedPage(NamedTuple):
    hits: list[Hit]
    #: The fingerprints of the hits and their copies.
    shown: set[int]
    #: The hits that are left for later pages, best first.
    rest: list[Candidate]


class Sieve:
    """Keeps the hits that obey the query's operators and that no earlier page showed."""

    def __init__(self, question: Question, analyser: Analyser, shown: Set[int]) -> None:
        self.question, self.analyser, self.shown = question, analyser, shown

    def __call__(self, answer: Answer) -> list[Candidate]:
        question = self.question
        kept = [
            Candidate(document, answer, rank) for rank, document in enumerate(answer.page.documents)
        ]
        phrases = bool(question.phrases) and not answer.has_phrases
        if phrases or question.excluded:
            kept = [
                c
                for c in kept
                if question.admits(c.document.full_text, self.analyser, phrases=phrases)
            ]
        if self.shown:
            kept = [
                candidate for candidate in kept if self.shown.isdisjoint(fingerprints(candidate))
            ]
        return kept


class Merge:
    def __init__(self, candidates: Sequence[Candidate], plan: Plan) -> None:
        self.candidates, self._question = candidates, plan.question
        self._analyser = plan.router.analyser
        self.scores = Scores(candidates, plan)
        self._duplicates = Duplicates(candidates)

    @property
    def totals(self) -> Floats:
        return sum(self.scores.parts.values(), np.zeros(len(self.candidates)))

    def best(self, count: int) -> list[list[int]]:
        """The best documents, each as the positions of its copies. The best copy ranks for all."""
        groups: list[list[int]] = []
        taken: set[int] = set()
        for position in self._order():
            if len(groups) == count:
                break
            if position not in taken:
                groups.append(self._duplicates.copies(position, taken))
        return groups

    def page(self, limit: int, explain: bool = False) -> MergedPage:
        groups, totals = self.best(limit), self.totals.round(4).tolist()
        taken = {member for group in groups for member in group}
        return MergedPage(
            [self._hit(group, totals[group[0]], explain) for group in groups],
            {number for member in taken for number in fingerprints(self.candidates[member])},
            [self.candidates[position] for position in self._order() if position not in taken],
        )

    def _order(self) -> list[int]:
        order: list[int] = (-self.totals).argsort(kind="stable").tolist()
        return order

    def _hit(self, group: list[int], score: float, explain: bool) -> Hit:
        best, members = group[0], [self.candidates[member] for member in group]
        document, wanted = members[0].document, self.scores.matching_words(best)
        wanted.update(self._question.literals)
        snippet = excerpt(document.text[:LONGEST_TEXT], wanted, self._analyser.term)
        copies = {(m.answer.database, m.document.id): m.document.url for m in members}
        parts = self.scores.parts.items() if explain else ()
        return Hit(
            id=document.id,
            database=members[0].answer.database,
            url=document.url,
            title=document.title,
            snippet=snippet,
            score=score,
            highlights=highlights(snippet, wanted),
            title_highlights=highlights(document.title, wanted),
            copies=[Copy(*identity, url) for identity, url in copies.items()],
            doi=document.doi,
            explanation={name: round(float(part[best]), 4) for name, part in parts} or None,
        )
