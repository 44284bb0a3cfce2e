"""The hits of one search, counted."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from broker.arrays import Floats, Ints
from broker.search.answers import Answer, Candidate
from broker.search.lexicon import STOP_WORD
from broker.search.question import Question
from broker.search.routing import Router
from broker.text import words

#: What lies beyond this many characters of a hit is not read.
LONGEST_TEXT = 30_000
_SIEVE = 4096


class Pool:
    def __init__(self, candidates: Sequence[Candidate], question: Question, router: Router) -> None:
        self.candidates = candidates
        hits, terms = len(candidates), len(question.terms)
        self.titles = [words(hit.document.title) for hit in candidates]
        self.texts = [words(hit.document.text[:LONGEST_TEXT]) for hit in candidates]
        #: The candidates come answer by answer: each answer, and how many of them it gave.
        self.answers: list[Answer] = []
        self.sizes: list[int] = []
        for answer, group in groupby(candidates, attrgetter("answer")):
            self.answers.append(answer)
            self.sizes.append(len(list(group)))

        fields = self.titles + self.texts
        sizes = np.fromiter(map(len, fields), np.intp, 2 * hits)
        ends = sizes.cumsum()
        numbers = router.lexicon.numbers(fields, ends[-1] if hits else 0)
        field_of = np.arange(2 * hits).repeat(sizes)
        counted = numbers != STOP_WORD
        #: Every term of every hit: its number in the lexicon, and the hit.
        self.numbers: Ints = numbers[counted]
        self.owners: Ints = np.tile(np.arange(hits), 2).repeat(sizes)[counted]
        self.lengths: Ints = np.bincount(self.owners, minlength=hits)

        places, found = _find(router.numbers(question), numbers)
        cells = np.bincount(field_of[places] * terms + found, minlength=2 * hits * terms)
        #: `[h, t]`: how often hit `h` holds the question's term `t`, in its title and in all.
        self.in_title: Ints
        self.in_title, in_text = cells.reshape(2, hits, terms)
        self.counts: Ints = self.in_title + in_text
        self._add_unseen(question)

    def by_hit(self, by_answer: ArrayLike) -> Floats:
        return np.array(by_answer, float).repeat(self.sizes)

    def _add_unseen(self, question: Question) -> None:
        """A hit from an engine that wants every word holds them, even where its snippet does not."""
        start = 0
        for answer, size in zip(self.answers, self.sizes, strict=True):
            if answer.has_all_words:
                sent = {term for word in answer.query.words for term in question.tokens[word]}
                rows = self.counts[start : start + size]
                np.maximum(rows, [term in sent for term in question.terms], out=rows)
            start += size


def _find(wanted: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """The places in `numbers` that hold a wanted number, and which one each holds."""
    # Few words are wanted, so a glance at their last bits spares most of the binary searches.
    likely = np.zeros(_SIEVE, bool)
    likely[wanted & _SIEVE - 1] = True
    places = likely.take(numbers & _SIEVE - 1).nonzero()[0]
    order = wanted.argsort()
    found = order.take(wanted[order].searchsorted(numbers[places]), mode="clip")
    exact = wanted[found] == numbers[places]
    return places[exact], found[exact]
