"""Classifying a query and ranking the databases for it, from the samples alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from broker.arrays import Bools, Floats, Ints
from broker.classify.records import Categories
from broker.registration import Registration
from broker.search.index import Index, idf, spans
from broker.search.question import Question
from broker.taxonomy.tree import Taxonomy
from broker.text import Analyser

#: A longer query is routed by its rarest terms.
MOST_TERMS = 48
#: The databases, best by tf·icf, whose sampled documents are searched.
SHORTLIST = 32
#: The best sampled documents, which vote for their categories and their databases.
VOTERS = 40
SHARPNESS = 5.0
MOST_CATEGORIES = 8
LEAST_PROBABILITY = 0.02
#: The databases that a ranking lists, which is as far as a second wave reaches.
LONGEST_RANKING = 200


class Ranking(Struct, frozen=True, gc=False):
    """What the samples say about one query, for one scope."""

    #: Positions in the taxonomy with their probabilities, likeliest first.
    categories: list[tuple[int, float]]
    #: Best first, but those that match the categories, `matching` in number, before the others.
    databases: list[str]
    scores: list[float]
    matching: int
    #: For each of the question's terms: its idf, and the part of the voters that hold it.
    idf: list[float]
    support: list[float]
    #: And whether no sample holds it.
    unsampled: list[bool]


class Scope:
    """The databases that one caller may see, and the statistics pooled from them."""

    def __init__(self, index: Index, databases: Mapping[str, Registration]) -> None:
        self.databases = databases
        self.always_asked = [name for name, found in databases.items() if found.always_ask]
        weights = [databases[name].weight if name in databases else 0.0 for name in index.names]
        self.weights: Floats = np.array(weights)
        self.visible: Bools = self.weights > 0
        self.is_whole = bool(self.visible.all())
        self.documents = float(index.sizes @ self.visible)
        self.mean_length = max(
            1.0, index.lengths @ (index.sizes * self.visible) / max(1, self.documents)
        )


class _Entries(NamedTuple):
    """The entries of the index for a query's terms."""

    positions: Ints
    terms: Ints
    holders: Ints
    shares: Floats


class _Voters(NamedTuple):
    documents: Ints
    owners: Ints
    votes: Floats
    support: Floats


class Router:
    def __init__(
        self,
        index: Index,
        taxonomy: Taxonomy,
        categories: Mapping[str, Categories],
        analyser: Analyser,
    ) -> None:
        self.index, self.taxonomy, self.analyser = index, taxonomy, analyser
        self.columns = {term: column for column, term in enumerate(index.terms)}
        self.positions = {name: position for position, name in enumerate(index.names)}
        self._names = np.array(index.names, object)
        self._first_documents = index.sampled.cumsum() - index.sampled
        self._matches = _matches(taxonomy, [categories[name] for name in index.names])

    def scope(self, databases: Mapping[str, Registration]) -> Scope:
        return Scope(self.index, databases)

    def rank(self, question: Question, scope: Scope, within: Sequence[int] = ()) -> Ranking:
        """Rank the databases in the scope. `within` gives the categories in place of the query."""
        index, terms = self.index, len(question.terms)
        entries = self._entries(question, scope)
        holding = np.bincount(entries.terms, minlength=terms)
        frequencies = np.bincount(
            entries.terms, entries.shares * index.sizes[entries.holders], terms
        )
        rarity = idf(frequencies, scope.documents)
        repeats = np.sqrt(np.fromiter(question.terms.values(), float, terms))

        icf = np.log((len(scope.databases) + 1) / (holding + 0.5))
        weights = np.sqrt(entries.shares) * (repeats * icf * rarity)[entries.terms]
        cosines = np.bincount(entries.holders, weights, len(index.names)) / index.norms.clip(1e-9)
        voters = self._voters(entries, cosines, repeats * rarity)
        votes = np.bincount(voters.owners, voters.votes, len(index.names))
        scores = (
            _relative(cosines) ** 4 + _relative(votes) + 1e-9 * np.log1p(index.sizes)
        ) * scope.weights

        categories = [(c, 1 / len(within)) for c in within] or self._categories(voters)
        matched = self._matched(dict(categories), scope)
        scores = _relative(scores)
        matching = int(np.count_nonzero(matched))
        eligible = matching if within else len(scope.databases)
        order = _best(scores + 2 * matched, min(LONGEST_RANKING, eligible))
        return Ranking(
            categories=categories,
            databases=self._names[order].tolist(),
            scores=scores[order].tolist(),
            matching=matching,
            idf=rarity.tolist(),
            support=voters.support.tolist(),
            unsampled=(holding == 0).tolist(),
        )

    def matching(self, categories: Iterable[int], scope: Scope) -> list[str]:
        """The databases with a category that equals, contains or lies within one of these."""
        names: list[str] = self._names[self._matched(categories, scope)].tolist()
        return names

    def _matched(self, categories: Iterable[int], scope: Scope) -> Bools:
        return self._matches[list(categories)].any(0) & scope.visible

    def _entries(self, question: Question, scope: Scope) -> _Entries:
        index = self.index
        columns = np.array([self.columns.get(term, -1) for term in question.terms], np.intp)
        starts = index.term_starts[columns]
        lengths = (index.term_starts[columns + 1] - starts) * (columns >= 0)
        positions, terms = spans(starts, lengths), np.arange(len(columns)).repeat(lengths)
        if not scope.is_whole:
            seen = scope.visible[index.holders[positions]]
            positions, terms = positions[seen], terms[seen]
        return _Entries(
            positions, terms, index.holders[positions].astype(np.intp), index.shares[positions]
        )

    def _voters(self, entries: _Entries, cosines: Floats, weights: Floats) -> _Voters:
        """Search the samples of the likeliest databases with BM25."""
        index = self.index
        shortlist = _best(cosines, SHORTLIST)
        ends = index.sampled[shortlist].cumsum()
        starts = ends - index.sampled[shortlist]
        offsets = np.full(len(cosines), -1)
        offsets[shortlist] = starts
        kept = (offsets[entries.holders] >= 0).nonzero()[0]
        first = index.entry_starts[entries.positions[kept]]
        lengths = index.entry_starts[entries.positions[kept] + 1] - first
        postings = spans(first, lengths)
        terms = entries.terms[kept].repeat(lengths)
        slots = offsets[entries.holders[kept]].repeat(lengths) + index.rows[postings]
        scores = np.bincount(slots, index.impacts[postings] * weights[terms])
        found = scores.nonzero()[0]
        best = found[_best(scores[found], VOTERS)]
        places = ends.searchsorted(best, "right")
        owners = shortlist[places]
        votes = np.exp(SHARPNESS * (_relative(scores[best]) - 1))
        votes *= np.sqrt(index.sizes[owners] / index.sampled[owners])
        votes /= votes.sum() or 1
        by_slot = np.zeros(len(scores))
        by_slot[best] = votes
        support = np.bincount(terms, by_slot[slots], len(weights))
        return _Voters(
            self._first_documents[owners] + best - starts[places], owners, votes, support
        )

    def _categories(self, voters: _Voters) -> list[tuple[int, float]]:
        placements = self.index.placements[voters.documents]
        # Shifted by one, since an unplaced document has -1.
        probabilities = np.bincount(placements + 1, voters.votes, 1)[1:]
        best = _best(probabilities, MOST_CATEGORIES)
        ranked = zip(best.tolist(), probabilities[best].tolist(), strict=True)
        return [(category, p) for category, p in ranked if p >= LEAST_PROBABILITY]


def _matches(taxonomy: Taxonomy, databases: Sequence[Categories]) -> Bools:
    """`[c, d]`: whether a category of database `d` equals, contains or lies within `c`."""
    matches = np.zeros((len(taxonomy), len(databases)), bool)
    branches = (taxonomy.ancestry + taxonomy.ancestry.T).tolil().rows if len(taxonomy) else []
    for position, categories in enumerate(databases):
        for assignment in categories.major + categories.minor:
            matches[branches[taxonomy.positions[assignment.category]], position] = True
    return matches


def _relative(scores: Floats) -> Floats:
    return scores / (scores.max(initial=0) or 1)


def _best(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores, highest first; equals keep their order."""
    if len(scores) <= 4 * count:
        return (-scores).argsort(kind="stable")[:count]
    contenders = (scores >= np.partition(scores, -count)[-count]).nonzero()[0]
    return contenders[(-scores[contenders]).argsort(kind="stable")[:count]]
