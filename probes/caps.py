"""Bounds on what one reply can bring into the broker, whatever its dialect."""

import re

from probes.records import Document, Page, Total

#: Engines with a fixed page size may return more than was asked for; up to this many are kept.
SPARE_HITS = 100
LARGEST_TOTAL = 10**11
LONGEST_TEXT = 30_000
#: For titles, ids, categories, DOIs and links.
LONGEST_FIELD = 2048
LONGEST_CURSOR = 8192

_is_link = re.compile(rf"(?i:https?)://[^\x00-\x1f\x7f]{{1,{LONGEST_FIELD}}}", re.ASCII).fullmatch


def cap_page(page: Page, limit: int) -> Page:
    cap_documents(page.documents, limit)
    if page.total and not 0 <= page.total.count <= LARGEST_TOTAL:
        page.total = Total(LARGEST_TOTAL, "at_least") if page.total.count > 0 else None
    if page.cursor and len(page.cursor) > LONGEST_CURSOR:
        page.cursor = None
    return page


def cap_documents(documents: list[Document], limit: int) -> list[Document]:
    del documents[max(limit, SPARE_HITS) :]
    for document in documents:
        if len(document.text) > LONGEST_TEXT:
            document.text = document.text[:LONGEST_TEXT]
        if len(document.title) > LONGEST_FIELD or len(document.id) > LONGEST_FIELD:
            document.title = document.title[:LONGEST_FIELD]
            document.id = document.id[:LONGEST_FIELD]
        if document.url is not None and not _is_link(document.url):
            document.url = None
        if document.category:
            document.category = document.category[:LONGEST_FIELD]
        if document.doi:
            document.doi = document.doi[:LONGEST_FIELD]
    return documents
