"""Estimating a database's size from what single words caught."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple


class Catch(NamedTuple):
    """The ids on one page of a term's hits, and the term's hit count if the engine gave one."""

    term: str
    ids: Sequence[str]
    hits: int | None


def size_by_counts(catches: Sequence[Catch], terms: Mapping[str, Collection[str]]) -> float | None:
    """Sample-resample (Si and Callan): a term's hit count is the size times its share of documents.

    The share is taken among the documents that other terms caught. It needs whole texts.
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


def size_by_recapture(catches: Sequence[Catch]) -> float:
    """Chao's estimator: many documents caught once, and few twice, mean many never caught."""
    caught = Counter(i for catch in catches for i in set(catch.ids))
    times = Counter(caught.values())
    return len(caught) + times[1] * (times[1] - 1) / (2 * (times[2] + 1))
