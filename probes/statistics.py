"""Estimating a database's size from what single words caught."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

#: With this share of hits caught before, recapture knows the size better than hit counts do.
TELLING_RECAPTURE = 0.3


class Catch(NamedTuple):
    """The ids on one page of a term's hits, and the term's hit count if it can be believed."""

    term: str
    ids: Sequence[str]
    hits: int | None


def estimate_size(catches: Sequence[Catch], terms: Mapping[str, Collection[str]]) -> float:
    """`terms` are those of each document's text as it was first seen, which may be a snippet."""
    caught = Counter(i for catch in catches for i in catch.ids)
    seldom_again = len(caught) > caught.total() * (1 - TELLING_RECAPTURE)
    if seldom_again and (size := size_by_counts(catches, terms)):
        return size * visibility(catches, terms)
    return size_by_recapture(caught.values())


def size_by_counts(catches: Sequence[Catch], terms: Mapping[str, Collection[str]]) -> float | None:
    """Sample-resample: a term's hit count is the size times the share of documents that hold it.

    The share is taken among the documents that other terms caught.
    """
    counted = {catch.term: catch for catch in catches if catch.hits}
    caught = Counter(i for catch in catches for i in catch.ids)
    holding: Counter[str] = Counter()
    for i, times in caught.items():
        holding.update(dict.fromkeys(counted.keys() & terms[i], times))
    hits = shares = 0.0
    for term, catch in counted.items():
        if others := caught.total() - len(catch.ids):
            hits += catch.hits or 0
            shares += (holding[term] - sum(term in terms[i] for i in catch.ids)) / others
    return hits / shares if shares else None


def visibility(catches: Sequence[Catch], terms: Mapping[str, Collection[str]]) -> float:
    """The share of a document's terms that its known text shows: 1 unless that is a snippet.

    A snippet is cut to show the word that first found it, so first sightings only bound this.
    """
    seen: set[str] = set()
    first, again = [True], [True]
    for catch in catches:
        for i in catch.ids:
            (again if i in seen else first).append(catch.term in terms[i])
        seen.update(catch.ids)
    return min(sum(first) / len(first), sum(again) / len(again))


def size_by_recapture(times_caught: Collection[int]) -> float:
    """Chao's estimator: many documents caught once, and few twice, mean many never caught."""
    documents = Counter(times_caught)
    return len(times_caught) + documents[1] * (documents[1] - 1) / (2 * (documents[2] + 1))
