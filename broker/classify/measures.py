"""Precision, recall and E for one database (Eq. 9 to 11)."""

from collections.abc import Iterable, Set
from typing import NamedTuple, Self, TypeVar

from broker.taxonomy.tree import Taxonomy

T = TypeVar("T")


class Accuracy(NamedTuple):
    precision: float
    recall: float
    e: float

    @classmethod
    def of(cls, assigned: Set[T], true: Set[T]) -> Self:
        right = len(assigned & true)
        e = 1 - 2 * right / (len(assigned) + len(true))
        return cls(right / max(len(assigned), 1), right / max(len(true), 1), e)


def with_ancestors(taxonomy: Taxonomy, categories: Iterable[int]) -> set[int]:
    return {step for category in categories for step in taxonomy.lineages[category]}
