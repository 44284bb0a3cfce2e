"""Items as sparse rows of features."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from broker.arrays import Ints
from broker.counts import TermCounts
from broker.integrate.items import Item, Items, Progress, reported
from broker.text import Analyser, words

#: Gives an item's features, one list for each family.
Describe: TypeAlias = Callable[[Item], Sequence[Iterable[str]]]

#: What a feature of each family of `describe` counts for, beside its rarity.
FAMILY_WEIGHTS = (1.0, 1.0, 0.7, 0.6, 0.7, 0.6, 0.3)
LEADING_TERMS = 15
PAIRED_TERMS = 40
LONGEST_PREFIX = 10
LONGEST_NAME = 30
ITEMS_AT_ONCE = 5_000

#: The first letters of each run, so that "RECT" and "8rect" meet "rectifier".
_ROOTS = re.compile(r"([^\W\d]{2,4})[^\W\d]*")


def describe(item: Item, analyser: Analyser) -> Sequence[Iterable[str]]:
    """Terms, where they stand, their pairs and roots, and the spelling of the item's name."""
    title, text = analyser.terms(item.title), analyser.terms(item.text)
    values = analyser.terms(" ".join(item.attributes.values()))
    terms = dict.fromkeys(title + text + values)
    keys = analyser.terms(" ".join(item.attributes))
    # A title tends to begin with a part number or a name, whose spelling tells its family.
    name = "".join(words("".join(item.title.split(maxsplit=1)[:1])))[:LONGEST_NAME]
    marked = f"<{name}>"
    return (
        terms,
        title,
        title + text[:LEADING_TERMS],
        map(" ".join, chain(pairwise(title), pairwise(text[:PAIRED_TERMS]), pairwise(values))),
        [name[:end] for end in range(2, min(len(name), LONGEST_PREFIX) + 1)],
        [marked[at : at + size] for size in (3, 4) for at in range(len(marked) - size + 1)],
        _ROOTS.findall(" ".join(chain(terms, keys))),
    )


def describe_as_paper(item: Item, analyser: Analyser) -> Sequence[Iterable[str]]:
    """The terms of the text, and the attribute-value pairs (the paper's footnote 2)."""
    pairs = [f"{key}={value}".casefold() for key, value in item.attributes.items()]
    return analyser.terms(" ".join([item.title, item.text, *item.attributes.values()])), pairs


class Vocabulary:
    """The features of the master's items, numbered family by family."""

    def __init__(self, master: Items, describe: Describe, progress: Progress) -> None:
        self._describe = describe
        self._families = list(
            map(TermCounts.stack, zip(*self._tally(master, progress), strict=True))
        )
        #: Each feature's family.
        self.family: Ints = np.repeat(
            np.arange(len(self._families)), [len(family.terms) for family in self._families]
        )
        self.master: csr_array = hstack([family.matrix for family in self._families], "csr")

    def count(
        self, items: Items, dtype: type, progress: Progress = lambda _: None
    ) -> list[csr_array]:
        """Other items over the same features, in blocks. A narrow `dtype` lets millions fit."""
        blocks = [csr_array((0, len(self.family)), dtype=dtype)]
        for tallies in self._tally(items, progress):
            pairs = zip(tallies, self._families, strict=True)
            aligned = [tally.aligned(family.columns) for tally, family in pairs]
            blocks.append(hstack(aligned, "csr").astype(dtype))
        return blocks

    def _tally(self, items: Items, progress: Progress) -> Iterator[list[TermCounts]]:
        described = map(self._describe, reported(items, len(items), progress))
        while batch := list(islice(described, ITEMS_AT_ONCE)):
            yield list(map(TermCounts.tally, zip(*batch, strict=True)))
