"""Result pages made for people, read by CSS selectors. `selector@name` reads an attribute."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from probes.dialects.base import Reply
from probes.dialects.documents import DESCRIPTION_TYPE, finished, web_link, without_markup
from probes.dialects.json_replies import PARTS, reported
from probes.dialects.template import Templated
from probes.errors import MalformedReplyError, MisconfiguredError, OversizedReplyError
from probes.records import Document, Page, Query, Total
from probes.source import Source

#: Parsing HTML takes time by the square of its depth, which only the count of tags bounds.
MOST_TAGS = 30_000

# A whole number, perhaps in groups of three; not part of a decimal such as a time taken.
_NUMBER = re.compile(r"(?<![\d.,])(?:[1-9]\d{0,2}(?:[.,\xa0\u202f]\d{3}){1,4}|\d{1,15})(?![.,]?\d)")
_ESTIMATED = re.compile(r"about|approx|around|~", re.I)
_CAPPED = re.compile(r"more than|at least|over |\d\+", re.I)


class HtmlPage(Templated):
    # Even a small page can take a second, if its tags are left open.
    quick_to_parse = 2**12

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        fields = source.fields
        if not (fields.hits and (fields.title or fields.text)):
            raise MisconfiguredError(
                "the html kind needs CSS selectors: fields.hits, and fields.title or fields.text."
            )
        self._hits = _Selector(fields.hits)
        self._total, self._cursor, self._error = map(
            _Selector, (fields.total, fields.cursor, fields.error)
        )
        given = {part: getattr(fields, part) for part in PARTS} | {"url": fields.url or "a@href"}
        self._parts = [_Selector(selector) for selector in given.values()]

    def parse(self, reply: Reply, query: Query) -> Page:
        page = read_html(reply)
        if error := self._error.text(page):
            raise reported(error)
        hits = page.css(self._hits.css)[self.wanted(query)]
        documents = finished([self._document(hit) for hit in hits], self.source, reply)
        total = _total(self._total.text(page, deep=False))
        if not documents and page.css_first("input[type=password]") and total is None:
            raise MalformedReplyError("the reply is a login page. Check the credentials.")
        if not documents and total and total.count > query.offset:
            raise MalformedReplyError(
                f"the page counts {total.count} hits, but none is at {self._hits.css!r}. "
                "Set fields.hits and fields.title."
            )
        if total and 0 < total.count <= query.offset:
            documents = []  # past the end, some engines give the last page again
        cursor = self.cursor_after(query, self._cursor.text(page) or None)
        return Page(documents, total, cursor, description=linked_description(page, reply))

    def _document(self, hit: LexborNode) -> Document:
        key, title, text, url, category, doi = [part.text(hit) for part in self._parts]
        return Document(key, title, text, url or None, category or None, doi or None)


def read_html(reply: Reply) -> LexborHTMLParser:
    if reply.body.count(b"<") > MOST_TAGS:
        raise OversizedReplyError(f"the page has over {MOST_TAGS:,} tags. Lower limits.page_size.")
    with suppress(LookupError, UnicodeError):
        if reply.charset:
            return LexborHTMLParser(reply.body.decode(reply.charset, "replace"))
    return LexborHTMLParser(reply.body, encoding=True)


def linked_description(page: LexborHTMLParser, reply: Reply) -> str | None:
    link = page.css_first(f'link[type="{DESCRIPTION_TYPE}"][href]')
    return web_link(link.attributes["href"] or "", reply.url) if link else None


class _Selector:
    def __init__(self, selector: str | None) -> None:
        self.css, self._attribute, *_ = *re.split(r"@([\w:-]+)\Z", selector or ""), ""
        try:
            if self.css:
                LexborHTMLParser("").css(self.css)
        except SelectolaxError:
            raise MisconfiguredError(f"the field {selector!r} is not a CSS selector.") from None

    def text(self, within: LexborHTMLParser | LexborNode, deep: bool = True) -> str:
        node = within.css_first(self.css) if self.css else self._attribute and within
        if not isinstance(node, LexborNode):
            return ""
        if self._attribute:
            return node.attributes.get(self._attribute) or ""
        return without_markup(node.html or "") if deep else node.text(deep=False, separator=" ")


def _total(text: str) -> Total | None:
    """The largest number in a text such as "11-20 of about 1,300 results"."""
    counts = [int(re.sub(r"\D", "", number)) for number in _NUMBER.findall(text)]
    if not counts:
        return None
    if _CAPPED.search(text):
        return Total(max(counts), "at_least")
    return Total(max(counts), "estimate" if _ESTIMATED.search(text) else "exact")
