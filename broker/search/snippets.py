"""Choosing the part of a text that shows why it was found. Snippets are plain text."""

from collections import Counter
from collections.abc import Sequence

Span = tuple[int, int]
#: A query word's start and end in a text, and which of the query's terms it is.
Occurrence = tuple[int, int, int]

LENGTH = 300
#: How much of the snippet may come before its first highlight.
LEAD = 60
ELLIPSIS = "…"


def highlights(occurrences: Sequence[Occurrence]) -> list[Span]:
    """Spans that overlap, as pairs of Chinese characters do, are joined."""
    spans: list[Span] = []
    for start, end, _ in occurrences:
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans


def snippet(text: str, occurrences: Sequence[Occurrence]) -> tuple[str, list[Span]]:
    """The passage with the most different query terms, cut between words, and its highlights."""
    if len(text) <= LENGTH:
        return text, highlights(occurrences)
    first = _densest(occurrences)
    start = min(max(0, first - LEAD), len(text) - LENGTH)
    if start:
        sentence = text.rfind(". ", start, first)
        start = sentence + 2 if sentence >= 0 else text.find(" ", start, first) + 1 or start
    end = start + LENGTH
    if end < len(text):
        end = max(0, text.rfind(" ", end - LEAD, end + 1)) or end
    before, after = ELLIPSIS * (start > 0), ELLIPSIS * (end < len(text))
    shift = len(before) - start
    inside = [(a + shift, b + shift, term) for a, b, term in occurrences if start <= a and b <= end]
    return before + text[start:end] + after, highlights(inside)


def _densest(occurrences: Sequence[Occurrence]) -> int:
    """The offset of the occurrence that starts the best passage."""
    inside: Counter[int] = Counter()
    best, most, ahead = 0, 0, 0
    for start, _, term in occurrences:
        while ahead < len(occurrences) and occurrences[ahead][0] < start + LENGTH - 2 * LEAD:
            inside[occurrences[ahead][2]] += 1
            ahead += 1
        if len(inside) > most:
            best, most = start, len(inside)
        inside[term] -= 1
        if not inside[term]:
            del inside[term]
    return best
