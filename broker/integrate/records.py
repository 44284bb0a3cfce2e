"""What an integration yields."""

from typing import Literal, Self, get_args

from msgspec import Struct

#: "confirmed" comes from an answer, or from the master holding the same item.
Status = Literal["set aside", "review", "placed", "confirmed"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Candidate(Struct, frozen=True, gc=False):
    category: str
    confidence: float


class Placement(Struct, frozen=True, gc=False):
    """An item's place in the master. A doubtful item keeps its best category."""

    id: str
    category: str
    confidence: float
    status: Status
    runners_up: list[Candidate] = []
    #: Further categories that are likely enough to list the item under too.
    also: list[str] = []

    @classmethod
    def confirmed(cls, id: str, category: str) -> Self:
        return cls(id, category, 1.0, "confirmed")


class PlacedItem(Struct, frozen=True):
    """A placement, with enough of the item for a person to judge it."""

    placement: Placement
    title: str
    text: str
    source_category: str


class Link(Struct, frozen=True):
    """How many items of a source category went to a master category."""

    source_category: str
    category: str
    items: int
    #: Their part of the source category.
    share: float
    #: Their mean confidence.
    confidence: float


class Proposal(Struct, frozen=True):
    """A source category that the master seems to lack."""

    source_category: str
    items: int
    set_aside: int


class Summary(Struct, frozen=True):
    counts: dict[Status, int]
    proposals: list[Proposal]
    #: What was estimated or tuned: trust, weights, smoothing.
    tuned: dict[str, float]
