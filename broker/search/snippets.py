"""Choosing the part of a text that shows why it was found. Snippets are plain text."""

from collections import Counter
from collections.abc import Callable, Collection

from broker.text import locate

Span = tuple[int, int]

LENGTH = 300
#: How much of the snippet may come before its first highlight.
LEAD = 60
ELLIPSIS = "…"


def highlights(text: str, wanted: Collection[str]) -> list[Span]:
    """Where the wanted words are. Spans that overlap, as pairs of Chinese characters do, join."""
    spans: list[Span] = []
    for start, end, _ in locate(wanted, text):
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans


def excerpt(text: str, wanted: Collection[str], term: Callable[[str], str]) -> str:
    """The passage with the most different query terms, cut between words."""
    if len(text) <= LENGTH:
        return text
    first = _densest([(start, term(word)) for start, _, word in locate(wanted, text)])
    start = min(max(0, first - LEAD), len(text) - LENGTH)
    if start:
        sentence = text.rfind(". ", start, first)
        start = sentence + 2 if sentence >= 0 else text.find(" ", start, first) + 1 or start
    end = start + LENGTH
    if end >= len(text):
        return ELLIPSIS + text[start:]
    space = text.rfind(" ", end - LEAD, end + 1)
    return ELLIPSIS * bool(start) + text[start : space if space > 0 else end] + ELLIPSIS


def _densest(occurrences: list[tuple[int, str]]) -> int:
    """The offset of the occurrence that starts the best passage."""
    inside: Counter[str] = Counter()
    best, most, ahead = 0, 0, 0
    for start, term in occurrences:
        while ahead < len(occurrences) and occurrences[ahead][0] < start + LENGTH - 2 * LEAD:
            inside[occurrences[ahead][1]] += 1
            ahead += 1
        if len(inside) > most:
            best, most = start, len(inside)
        inside[term] -= 1
        if not inside[term]:
            del inside[term]
    return best
