"""A database's sample, counted. Counts are stored and weights derived, since icf keeps changing."""

from collections import Counter
from itertools import chain
from typing import Self

from msgspec import Struct

from broker.counts import TermCounts
from broker.text import Analyser, words
from probes.records import Sample


class Profile(Struct, frozen=True):
    name: str
    #: Estimated documents in the whole database.
    size: int
    #: One row for each of the sample's documents, in their order.
    counts: TermCounts
    #: The commonest word behind each of `counts.terms`: what to show, or to send to an engine.
    words: list[str]
    #: Documents in the whole database that hold a term, where a hit count told.
    frequencies: dict[str, int]
    snippets: bool

    @classmethod
    def of(cls, name: str, sample: Sample, analyser: Analyser) -> Self:
        documents = [words(document.full_text) for document in sample.documents]
        counts = TermCounts.tally(filter(None, map(analyser.term, text)) for text in documents)
        rarest_first = reversed(Counter(chain.from_iterable(documents)).most_common())
        commonest = {analyser.term(word): word for word, _ in rarest_first}
        frequencies = {analyser.term(word): hits for word, hits in sample.frequencies.items()}
        frequencies.pop("", None)
        surface = [commonest[term] for term in counts.terms]
        return cls(name, sample.size.count, counts, surface, frequencies, sample.snippets)
