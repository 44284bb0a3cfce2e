"""The templates' filters: numbers, times and messages as people read them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from broker.taxonomy.tree import SEPARATOR

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def ago(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(seconds // length, unit)} ago"
    return "just now"


def sentence(message: str) -> Markup:
    """One of the broker's messages, with a capital and its `commands` set as code."""
    # The name of a file or a setting keeps its case.
    is_word = message.partition(" ")[0].isalpha()
    parts = (message[:1].upper() + message[1:] if is_word else message).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part
        for place, part in enumerate(parts)
    )


def trail(path: str) -> str:
    return path.replace(SEPARATOR, " › ")


def lineage(path: str) -> Markup:
    """A path in which the last step stands out, since the steps above it repeat down a list."""
    above, separator, label = path.rpartition(SEPARATOR)
    return Markup('<span class="above">{}</span>{}').format(trail(above + separator), label)


def highlighted(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    parts, done = [], 0
    for start, end in spans:
        parts.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
        done = end
    return Markup().join([*parts, text[done:]])


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": ago,
    "counted": counted,
    "highlighted": highlighted,
    "leaf": lambda path: path.rpartition(SEPARATOR)[2],
    "lineage": lineage,
    "number": "{:,.0f}".format,
    "percent": percent,
    "sentence": sentence,
    "trail": trail,
}
