"""What every part of an integration speaks of: items, and the progress of a long run."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeAlias, TypeVar

from msgspec import Struct

T = TypeVar("T")

REPORT_EVERY = 5_000

#: Is told the part of the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]


class Item(Struct, frozen=True, gc=False):
    id: str
    title: str = ""
    text: str = ""
    attributes: dict[str, str] = {}
    #: In its own catalog, or "" if it has none.
    category: str = ""


class Items(Protocol):
    """A list of items, or anything else that can be counted and gone through more than once."""

    def __iter__(self) -> Iterator[Item]: ...

    def __len__(self) -> int: ...


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `end`."""
    return lambda done: progress(start + done * (end - start))


def reported(things: Iterable[T], count: int, progress: Progress) -> Iterator[T]:
    """The same things, with progress reported as they are taken."""
    for done, thing in enumerate(things):
        if done % REPORT_EVERY == 0:
            progress(done / count)
        yield thing
