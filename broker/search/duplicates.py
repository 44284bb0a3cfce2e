"""Telling when two hits are one document: by URL, by DOI, or by near-identical text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import parse_qsl, unquote
from zlib import crc32

from broker.search.scoring import LONGEST_TEXT, Candidate
from broker.text import words
from probes.records import Document

#: Shorter texts, such as "Introduction", are alike by chance.
FEWEST_WORDS = 8
#: The part of their word pairs that near-identical texts share.
LEAST_OVERLAP = 0.8
#: Only hits with the same title, or this many of the same first or last characters, are compared.
EDGE = 40

_TRACKING = re.compile(r"utm_\w+|fbclid|gclid|msclkid|mc_[ce]id")
_DOI = re.compile(r"10\.\d{4,9}/\S+")


def canonical_url(url: str) -> str:
    """A URL less what does not change the page: scheme, www, fragment, tracking, and so on."""
    address, _, query = url.partition("#")[0].partition("?")
    host, _, path = address.partition("//")[2].partition("/")
    host = host.lower().removeprefix("www.").removesuffix(":80").removesuffix(":443")
    if "%" in path:
        path = unquote(path)
    if host.endswith("doi.org"):
        return path.lower()
    page = f"{host}/{path}".removesuffix("/index.html").rstrip("/")
    if not query:
        return page
    kept = sorted(p for p in parse_qsl(query, True) if not _TRACKING.fullmatch(p[0]))
    return f"{page}?{kept}" if kept else page


class Duplicates:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates = candidates
        self._clues = [_clues(candidate.document) for candidate in candidates]
        self._sharing: defaultdict[str, list[int]] = defaultdict(list)
        for position, clues in enumerate(self._clues):
            for clue in clues:
                self._sharing[clue].append(position)

    def copies(self, position: int, taken: set[int]) -> list[int]:
        """A hit and its copies, and theirs. They are added to `taken`, and not given twice."""
        group = [position]
        taken.add(position)
        for member in group:
            for clue in filter(None, self._clues[member]):
                for other in self._sharing[clue]:
                    if other not in taken and _same(
                        self._candidates[member], self._candidates[other]
                    ):
                        taken.add(other)
                        group.append(other)
        return group


def fingerprints(candidate: Candidate) -> set[int]:
    """Numbers by which a later page, in any process, knows a document that was shown."""
    document = candidate.document
    names = _names(candidate)
    if document.full_text.count(" ") >= FEWEST_WORDS:
        names.append(document.full_text.lower())
    return {crc32(name.encode(errors="replace")) for name in names}


def _clues(document: Document) -> tuple[str, ...]:
    """What two copies have at least one of in common."""
    text = document.text
    return (
        canonical_url(document.url) if document.url else "",
        _doi(document.doi) if document.doi else "",
        document.title.lower(),
        text[:EDGE].lower(),
        text[-EDGE:].lower(),
    )


def _names(candidate: Candidate) -> list[str]:
    """Each of these is enough to identify a document."""
    document = candidate.document
    names = [f"{candidate.answer.database} {document.id}"]
    if document.doi and (doi := _doi(document.doi)):
        names.append(doi)
    if document.url:
        # Sections of one page can be documents of their own, and then their titles differ.
        page, section = canonical_url(document.url), document.url.partition("#")[2]
        names += [f"{page}#{section}" if section else page, f"{page} {document.title.lower()}"]
    return names


def _doi(text: str) -> str:
    found = _DOI.search(unquote(text))
    return found[0].lower() if found else ""


def _same(one: Candidate, other: Candidate) -> bool:
    if not set(_names(one)).isdisjoint(_names(other)):
        return True
    first, second = one.document, other.document
    if first.doi and second.doi:
        return False
    titles = sorted((set(words(first.title)), set(words(second.title))), key=len)
    if one.answer.database == other.answer.database:
        # A database that keeps both knows of a difference, if only in one word.
        text = words(first.full_text)
        return len(text) > FEWEST_WORDS and text == words(second.full_text)
    # Versions of a product often differ in little but their titles; a site's suffix is no matter.
    return (
        titles[0] <= titles[1]
        and _overlap(first, second, titles[0] == titles[1] != set()) >= LEAST_OVERLAP
    )


def _overlap(first: Document, second: Document, same_title: bool) -> float:
    """Under one title, a text may be an excerpt of the other, or missing."""
    shorter, longer = sorted((_pairs(first.text), _pairs(second.text)), key=len)
    if len(shorter) < FEWEST_WORDS:
        return float(same_title and shorter <= longer and len(words(first.title)) >= FEWEST_WORDS)
    return len(shorter & longer) / len(shorter if same_title else longer)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(words(text[:LONGEST_TEXT])))
