"""Words as numbers, so that the hits of a search can be scored as arrays."""

from collections.abc import Sequence
from itertools import chain, count
from zlib import crc32

import numpy as np

from broker.arrays import Ints
from broker.text import Analyser, Memo

#: The numbers that the terms in no sample share among themselves.
SPARE_NUMBERS = 2**18
STOP_WORD = -1


class Lexicon:
    """A sampled term's number is its column in the index. Other terms are hashed to those above."""

    def __init__(self, terms: Sequence[str], analyser: Analyser) -> None:
        self.columns = dict(zip(terms, count()))
        self.size = len(terms) + SPARE_NUMBERS
        self._number_of_word = Memo(lambda word: self.number(analyser.term(word))).__getitem__

    def number(self, term: str) -> int:
        if not term:
            return STOP_WORD
        column = self.columns.get(term)
        if column is None:
            return len(self.columns) + crc32(term.encode()) % SPARE_NUMBERS
        return column

    def numbers(self, texts: Sequence[list[str]], words: int) -> Ints:
        """The number of each word of the texts, which have so many in all."""
        return np.fromiter(map(self._number_of_word, chain.from_iterable(texts)), np.intp, words)
