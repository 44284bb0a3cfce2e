"""Classifying a query and ranking the databases for it, from the samples alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from broker.arrays import Bools, Floats, Ints
from broker.classify.records import Categories
from broker.registration import Registration
from broker.search.index import Index, spans, totals
from broker.search.lexicon import SPARE_NUMBERS, Lexicon
from broker.search.question import Question
from broker.search.scope import Scope
from broker.taxonomy.tree import Taxonomy
from broker.text import Analyser

#: A longer query is routed by its rarest terms.
MOST_TERMS = 100
#: A database's vector holds its share of documents with each term, to this power, times icf.
SHARE_POWER = 0.35
#: Keeps a term that every database holds from counting for nothing.
ICF_SMOOTHING = 3
SIZE_POWER = 0.3
FINEST = 0.5
LIKENESS_POWER = 1.5
#: The databases, best by tf·icf, whose sampled documents are searched.
SHORTLIST = 48
#: The best sampled documents, which vote for their categories and their databases.
VOTERS = 60
SHARPNESS = 5.0
MOST_CATEGORIES = 12
LEAST_PROBABILITY = 0.005
#: The databases that a ranking lists, which is as far as a second wave reaches.
LONGEST_RANKING = 200
#: The documents that a term is taken to have in a sample that lacks it.
UNSEEN = 0.1


class Ranking(Struct, frozen=True, gc=False):
    """What the samples say about one query, for one scope."""

    #: Positions in the taxonomy with their probabilities, likeliest first.
    categories: list[tuple[int, float]]
    #: Best first, but those that match the categories, `matching` in number, before the others.
    databases: list[str]
    scores: list[float]
    matching: int
    #: For each of the question's terms: its idf times its count, and the voters that hold it.
    weights: list[float]
    support: list[float]
    #: And whether no sample holds it.
    unsampled: list[bool]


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
        self.lexicon = Lexicon(index.terms, analyser)
        self.positions = {name: position for position, name in enumerate(index.names)}
        self._term_starts = np.pad(index.term_starts, (0, SPARE_NUMBERS), "edge")
        self._names = np.array(index.names, object)
        self._first_documents = index.sampled.cumsum() - index.sampled
        self._scales = index.sizes**SIZE_POWER / index.norms.clip(1e-9)
        # Where the samples say nothing, the more of a database is unseen the sooner it is asked.
        self._tie_breaks = 1e-6 * np.log(2 + index.sizes - index.sampled)
        self._matches = _matches(taxonomy, [categories[name] for name in index.names])

    def scope(self, databases: Mapping[str, Registration]) -> Scope:
        return Scope(self.index, databases)

    def rank(self, question: Question, scope: Scope, within: Sequence[int] = ()) -> Ranking:
        """Rank the databases in the scope. `within` gives the categories in place of the query."""
        databases = len(self.index.names)
        numbers = self.numbers(question)
        counts = np.fromiter(question.terms.values(), float, len(numbers))
        weights = counts * scope.idf[numbers]
        entries = self._entries(numbers, scope)
        holding = np.bincount(entries.terms, minlength=len(numbers))

        icf = np.log(ICF_SMOOTHING + (len(scope.databases) + 1) / (holding + 0.5))
        products = entries.shares**SHARE_POWER * (counts * icf)[entries.terms]
        likeness = _relative(totals(entries.holders, products, databases) * self._scales)
        voters = self._voters(entries, likeness, weights)
        votes = _relative(totals(voters.owners, voters.votes, databases))
        finest = np.zeros(databases)
        np.maximum.at(finest, voters.owners, _relative(voters.votes))
        scores = (
            likeness**LIKENESS_POWER + votes + FINEST * finest + self._tie_breaks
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
            weights=weights.tolist(),
            support=voters.support.tolist(),
            unsampled=(scope.idf[numbers] == scope.idf[-1]).tolist(),
        )

    def matching(self, categories: Iterable[int], scope: Scope) -> list[str]:
        """The databases with a category that equals, contains or lies within one of these."""
        names: list[str] = self._names[self._matched(categories, scope)].tolist()
        return names

    def _matched(self, categories: Iterable[int], scope: Scope) -> Bools:
        return self._matches[list(categories)].any(0) & scope.visible

    def numbers(self, question: Question) -> Ints:
        return np.array([self.lexicon.number(term) for term in question.terms], np.intp)

    def shares(self, question: Question, database: str) -> tuple[Floats, float]:
        """The part of a database that holds each term, never quite 0 or 1; and its size."""
        index, position = self.index, self.positions[database]
        shares = np.zeros(len(question.terms))
        for term, number in enumerate(self.numbers(question).tolist()):
            start, end = self._term_starts[number : number + 2].tolist()
            entry = start + index.holders[start:end].searchsorted(position)
            if entry < end and index.holders[entry] == position:
                shares[term] = index.shares[entry]
        sampled = index.sampled[position]
        return (shares * sampled + UNSEEN) / (sampled + 1), index.sizes[position]

    def _entries(self, numbers: Ints, scope: Scope) -> _Entries:
        index = self.index
        starts = self._term_starts[numbers]
        lengths = self._term_starts[numbers + 1] - starts
        if len(numbers) > MOST_TERMS:
            lengths[scope.idf[numbers].argsort(kind="stable")[:-MOST_TERMS]] = 0
        positions, terms = spans(starts, lengths), np.arange(len(numbers)).repeat(lengths)
        if not scope.is_whole:
            seen = scope.visible[index.holders[positions]]
            positions, terms = positions[seen], terms[seen]
        return _Entries(
            positions, terms, index.holders[positions].astype(np.intp), index.shares[positions]
        )

    def _voters(self, entries: _Entries, likeness: Floats, weights: Floats) -> _Voters:
        """Search the samples of the likeliest databases with BM25."""
        index = self.index
        shortlist = _best(likeness, SHORTLIST)
        ends = index.sampled[shortlist].cumsum()
        starts = ends - index.sampled[shortlist]
        offsets = np.full(len(likeness), -1)
        offsets[shortlist] = starts
        kept = (offsets[entries.holders] >= 0).nonzero()[0]
        first = index.entry_starts[entries.positions[kept]]
        lengths = index.entry_starts[entries.positions[kept] + 1] - first
        postings = spans(first, lengths)
        terms = entries.terms[kept].repeat(lengths)
        slots = offsets[entries.holders[kept]].repeat(lengths) + index.rows[postings]
        scores = totals(slots, index.impacts[postings] * weights[terms])
        found = scores.nonzero()[0]
        best = found[_best(scores[found], VOTERS)]
        places = ends.searchsorted(best, "right")
        owners = shortlist[places]
        votes = np.exp(SHARPNESS * (_relative(scores[best]) - 1))
        votes /= votes.sum() or 1
        by_slot = np.zeros(len(scores))
        by_slot[best] = votes
        support = totals(terms, by_slot[slots], len(weights))
        return _Voters(
            self._first_documents[owners] + best - starts[places], owners, votes, support
        )

    def _categories(self, voters: _Voters) -> list[tuple[int, float]]:
        placements = self.index.placements[voters.documents]
        # Shifted by one, since an unplaced document has -1.
        probabilities = totals(placements + 1, voters.votes, 1)[1:]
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
