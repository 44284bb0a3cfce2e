"""Two catalogs as the methods take them: categories numbered, and shared items found."""

import sys
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from broker.arrays import Ints
from broker.errors import InvalidInputError
from broker.integrate.enhanced import NONE, numbered
from broker.integrate.items import Item, Items
from broker.integrate.sections import merge_small

#: Scores are worked on in blocks of about this many, whatever the size of the source.
BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Task:
    master: list[Item]
    categories: list[str]
    labels: Ints
    source: Items
    ids: list[str]
    #: Each source item's category as the source writes it.
    own: list[str]
    #: The source's categories after merging, and each item's position among them or NONE.
    source_categories: list[str]
    sources: Ints
    #: For each source item, the row of the same item in the master or NONE.
    twins: Ints

    @property
    def block_size(self) -> int:
        return max(1, BLOCK_CELLS // len(self.categories))

    def blocks(self, rows: Ints) -> list[Ints]:
        return np.array_split(rows, -(-len(rows) // self.block_size))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {_key(category): position for position, category in enumerate(self.categories)}

    def find(self, category: str) -> int:
        return self._positions.get(_key(category), NONE)

    def _position(self, id: str, category: str) -> int:
        if (position := self.find(category)) == NONE:
            close = get_close_matches(category, self.categories, 1)
            advice = f"Did you mean '{close[0]}'?" if close else "Use one of the master's."
            raise InvalidInputError(
                f"the answer for '{id}': the master has no category '{category}'. {advice}"
            )
        return position

    def numbered_answers(self, answers: Mapping[str, str]) -> Ints:
        return np.array(
            [self._position(id, answers[id]) if id in answers else NONE for id in self.ids]
        )


def make_task(master: Items, source: Items, merge_below: int = 0) -> Task:
    examples = list(master)
    if not examples or not len(source):
        raise InvalidInputError(f"the {'source' if examples else 'master'} has no items.")
    categories, labels = _numbered([item.category for item in examples])
    if NONE in labels:
        raise InvalidInputError(
            f"the master's item '{examples[labels.argmin()].id}' has no category."
        )
    index = _index(examples, labels)
    ids: dict[str, None] = {}
    own, twins = [], []
    for item in source:
        if item.id in ids:
            raise InvalidInputError(f"the source has the id '{item.id}' twice. Give each its own.")
        ids[item.id] = None
        own.append(sys.intern(item.category))
        twins.append(next((index[key] for key in _identities(item) if key in index), NONE))
    names, sources = _numbered(merge_small(own, merge_below))
    return Task(
        examples, categories, labels, source, list(ids), own, names, sources, np.array(twins)
    )


def _key(category: str) -> str:
    return "".join(unicodedata.normalize("NFKC", category).casefold().split())


def _numbered(categories: list[str]) -> tuple[list[str], Ints]:
    """Spellings that differ in case or spacing alone are one category, written as it first was."""
    spellings: dict[str, str] = {"": ""}
    first = {name: spellings.setdefault(_key(name), name) for name in dict.fromkeys(categories)}
    return numbered([first[name] for name in categories])


def _identities(item: Item) -> Iterator[tuple[str, str, str]]:
    """Two catalogs share an item if they agree on its title, and on its id or its text."""
    if item.title:
        yield item.title, item.id, ""
        if item.text:
            yield item.title, "", item.text


def _index(master: list[Item], labels: Ints) -> dict[tuple[str, str, str], int]:
    """The row of each identity, or NONE if the master has it in several categories."""
    index: dict[tuple[str, str, str], int] = {}
    for row, item in enumerate(master):
        for key in _identities(item):
            first = index.setdefault(key, row)
            if first != NONE and labels[first] != labels[row]:
                index[key] = NONE
    return index
