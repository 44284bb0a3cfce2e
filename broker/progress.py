"""Progress through a long list, on standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(items: Sequence[T], doing: str) -> Iterable[T]:
    """The items, with a bar if someone is watching and a line if not."""
    console = Console(stderr=True)
    if console.is_terminal:
        return track(items, doing, console=console, transient=True)
    console.print(f"{doing}...")
    return items
