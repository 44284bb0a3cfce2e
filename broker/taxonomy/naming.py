"""Labels and keywords for learned categories, from text that their readers may see."""

from collections.abc import Iterator, Sequence, Set
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from broker.arrays import Bools, Floats, Ints
from broker.taxonomy.hierarchy import Node
from broker.taxonomy.tree import ROOT
from broker.taxonomy.vectors import Pool, membership

LABEL_WORDS = 3
KEYWORDS = 10
CANDIDATES = 40
#: A leaf is named from open text if so many of its documents, or such a part of them, are open.
ENOUGH_DOCUMENTS, ENOUGH_SHARE = 10, 0.25
#: What is left of a word's score once a label above has used it.
REPEATED_WORD = 0.4
#: Words that mark a manner of writing, such as news or a manual, and never a subject.
MANNER_WORDS = frozenset(
    """allow allows available based called com contain containing contains default described
    describes discussed example examples following get given gives http https include included
    includes including like made make makes needed new none obtained one optional org presented
    provide provided provides result results return returned returns said says see set shown
    specified three told two use used uses using www""".split()  # noqa: SIM905
)


class Word(Struct, frozen=True, array_like=True):
    """A term as one database writes it."""

    term: str
    text: str
    database: str


class Name(Struct, frozen=True):
    label: str
    #: The words of the label.
    words: list[Word]


class Naming(NamedTuple):
    name: Name
    keywords: tuple[str, ...]
    drawn_from: tuple[str, ...]


class _Text:
    """The documents that may name one category."""

    def __init__(self, pool: Pool, vectors: csr_array, leaves: Ints, rows: Ints) -> None:
        self.pool, self.vectors, self.leaves = pool, vectors[rows], leaves[rows]
        owners, groups, sizes = np.unique(
            pool.owners[rows], return_inverse=True, return_counts=True
        )
        # Asking the largest contributor first keeps the list of suppliers short.
        order = np.argsort(-sizes, kind="stable")
        self.profiles = [pool.profiles[owner] for owner in owners[order]]
        self.holdings = (membership(groups, len(owners))[order] @ self.vectors).tocsc()

    def typical_words(self, totals: Floats) -> dict[Word, float]:
        """The best words with their scores: strong in many of its leaves, and weak elsewhere."""
        leaves, groups = np.unique(self.leaves, return_inverse=True)
        sums = membership(groups, len(leaves)) @ self.vectors
        strength = sums.sqrt().sum(axis=0)
        held = np.flatnonzero(strength)
        scores = strength[held] ** 2 * np.sqrt(sums.sum(axis=0)[held] / totals[held])
        best = np.argsort(-scores, kind="stable")[:CANDIDATES]
        return {next(self._spellings(held[at])): scores[at] for at in best}

    def supplier(self, word: Word) -> Word | None:
        """The same word from a database that may still give it, if there is one."""
        for profile in self.profiles:
            if profile.name == word.database and word.term in profile.counts.terms:
                return word
        if word.term not in self.pool.counts.columns:
            return None
        spellings = self._spellings(self.pool.counts.columns[word.term])
        return next((other for other in spellings if other.text == word.text), None)

    def _spellings(self, column: int) -> Iterator[Word]:
        term, (start, end) = self.pool.counts.terms[column], self.holdings.indptr[column:][:2]
        for holder in self.holdings.indices[start:end]:
            profile = self.profiles[holder]
            yield Word(term, profile.words[profile.counts.terms.index(term)], profile.name)


def name_nodes(
    nodes: Sequence[Node],
    former: Sequence[Name | None],
    pool: Pool,
    vectors: csr_array,
    leaves: Ints,
    restricted: Set[str],
) -> list[Naming]:
    """Name every node, no two alike. A former name stays while its words may be shown."""
    is_open = np.array([profile.name not in restricted for profile in pool.profiles])[pool.owners]
    open_leaves = _with_enough_open_text(pool, leaves, is_open)
    totals = vectors.sum(axis=0)
    names: list[Name | None] = []
    candidates: list[dict[Word, float]] = []
    for node, name in zip(nodes, former, strict=True):
        # A parent is open if any leaf below is, or it would hide that leaf's path.
        usable = is_open & open_leaves[leaves] if open_leaves[node.leaves].any() else ~is_open
        text = _Text(pool, vectors, leaves, np.flatnonzero(usable & np.isin(leaves, node.leaves)))
        candidates.append(text.typical_words(totals))
        names.append(name and _renewed(name, text))

    taken = {frozenset(name.label.split(", ")) for name in names if name}
    said: dict[int, set[str]] = {ROOT: set()}
    namings = []
    for position, (node, name, scores) in enumerate(zip(nodes, names, candidates, strict=True)):
        name = name or _new_name(_ranked(scores, said[node.parent]), taken)
        taken.add(frozenset(name.label.split(", ")))
        said[position] = said[node.parent] | {word.term for word in name.words}
        keywords = _ranked(scores, set())[:KEYWORDS]
        suppliers = {word.database for word in chain(name.words, keywords)}
        texts = tuple(word.text for word in keywords)
        namings.append(Naming(name, texts, tuple(sorted(suppliers & restricted))))
    return namings


def _with_enough_open_text(pool: Pool, leaves: Ints, is_open: Bools) -> Bools:
    sizes = np.bincount(leaves)
    needed = np.minimum(ENOUGH_DOCUMENTS, ENOUGH_SHARE * sizes)
    # However small an open database is, its readers must be able to see its main category.
    is_home = pool.holds_a_database(membership(leaves, len(sizes)) * is_open)
    enough: Bools = (np.bincount(leaves, is_open) >= needed) | is_home
    return enough


def _renewed(name: Name, text: _Text) -> Name | None:
    words = [found for word in name.words if (found := text.supplier(word))]
    return Name(name.label, words) if len(words) == len(name.words) else None


def _ranked(scores: dict[Word, float], said: Set[str]) -> list[Word]:
    """The words best first, without codes, initials and near repeats if there are others."""
    readable = [word for word in scores if _is_readable(word.text)] or list(scores)
    readable.sort(key=lambda word: -scores[word] * (REPEATED_WORD if word.term in said else 1))
    by_opening: dict[str, Word] = {}
    for word in readable:
        by_opening.setdefault(word.text[:5], word)
    return list(by_opening.values())


def _is_readable(text: str) -> bool:
    is_code = any(map(str.isdigit, text)) or len(text.encode()) <= 2
    return not is_code and text not in MANNER_WORDS


def _new_name(words: list[Word], taken: Set[frozenset[str]]) -> Name:
    """The first words; if they are taken, with another last word or, failing that, a number."""
    first, best = words[: LABEL_WORDS - 1], words[:LABEL_WORDS]
    choices = chain(
        (([*first, last], []) for last in islice(words, len(first), None)),
        ((best, [str(number)] * (number > 1)) for number in count(1)),
    )
    names = (
        Name(", ".join([word.text for word in chosen] + suffix), chosen)
        for chosen, suffix in choices
    )
    return next(name for name in names if frozenset(name.label.split(", ")) not in taken)
