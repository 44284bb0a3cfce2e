"""The requests sent to learn about one database: their budgets, their retries, what they showed."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from probes.dialects.base import Reply, Request, Shortcut
from probes.errors import (
    MisconfiguredError,
    OversizedReplyError,
    RejectedQueryError,
    RemoteError,
    ThrottledError,
    UnauthorizedError,
)
from probes.records import Document, Page, Query
from probes.remote import Remote

T = TypeVar("T")

#: Failures in a row that end the interview, before the database has first answered and after.
FAILURES_AT_FIRST = 3
FAILURES_LATER = 6
FIRST_RETRY_SECONDS = 0.25
LONGEST_PAUSE = 300.0
SHORTEST_WORD, LONGEST_WORD = 2, 20


class Interview:
    """Sends requests within a budget, and rides out failures that pass."""

    def __init__(self, remote: Remote, requests: int) -> None:
        self.remote, self.requests_left = remote, requests
        self.requests = 0
        self.page_size = remote.dialect.source.limits.page_size
        self.answered = False
        self.last_error: RemoteError | None = None
        self._failures = 0

    async def page(self, query: Query) -> Page | None:
        """The query's page; None if this query keeps failing or no request is left."""
        attempts = 2
        while attempts and self.requests_left > 0:
            try:
                page = await self._send(*self.remote.asking(query))
            except ThrottledError:
                continue
            except RejectedQueryError as error:
                self.last_error = error
                return None
            except RemoteError as error:
                await self._recover(error)
                if isinstance(error, OversizedReplyError):
                    self.page_size = max(query.limit // 4, 1)
                    return None
                attempts -= 1
            else:
                self.answered, self._failures = True, 0
                return page
        return None

    async def shortcut(self, shortcut: Shortcut[T] | None) -> T | None:
        """The shortcut's answer; None if the engine lacks it, or denies it to these credentials."""
        while shortcut and self.requests_left > 1:  # the last is kept for a plain search
            try:
                return await self._send(*shortcut)
            except ThrottledError:
                continue
            except RemoteError:
                break
        return None

    async def _send(self, request: Request, parse: Callable[[Reply], T]) -> T:
        while pause := self.remote.pause_left():
            if pause > LONGEST_PAUSE:
                raise RemoteError(
                    f"the database asked to be left alone for {pause / 60:.0f} minutes. "
                    "Sample it again after that."
                )
            await asyncio.sleep(pause)
        self.requests, self.requests_left = self.requests + 1, self.requests_left - 1
        try:
            return await self.remote.ask(request, parse)
        except ThrottledError as error:
            self.last_error, self._failures = error, self._failures + 1
            if self._failures >= FAILURES_LATER:
                raise RemoteError(str(error)) from None
            raise

    async def _recover(self, error: RemoteError) -> None:
        self.last_error, self._failures = error, self._failures + 1
        hopeless = not self.answered and isinstance(error, UnauthorizedError | MisconfiguredError)
        if hopeless or self._failures >= (FAILURES_LATER if self.answered else FAILURES_AT_FIRST):
            raise error
        await asyncio.sleep(FIRST_RETRY_SECONDS * 2 ** (self._failures - 1))


class Survey:
    """An interview that remembers the documents it reads, and how the engine pages and counts."""

    def __init__(
        self,
        interview: Interview,
        readable: int,
        words: Callable[[str], list[str]],
        term: Callable[[str], str],
        progress: Callable[[], None],
    ) -> None:
        self.interview, self.readable = interview, readable
        self._words, self.term, self._progress = words, term, progress
        self.documents: dict[str, Document] = {}
        #: Each document's terms, how many documents hold each term, and a word for each term.
        self.terms: dict[str, list[str]] = {}
        self.holders: Counter[str] = Counter()
        self.word: dict[str, str] = {}
        #: Hit counts of single words that the engine did not mark as capped.
        self.counts: dict[str, int] = {}
        #: The most hits that any query has shown to exist.
        self.most_hits = 0
        self.obeys_offset = True
        self.texts_vary = False
        self._pages: dict[tuple[str, ...], dict[str, int]] = {}

    @property
    def room(self) -> int:
        """How many more documents may be read."""
        return max(self.readable - len(self.documents), 0)

    @property
    def can_go_on(self) -> bool:
        return self.room > 0 and self.interview.requests_left > 0

    async def page(
        self, words: tuple[str, ...], limit: int, offset: int = 0, cursor: str | None = None
    ) -> Page | None:
        limit = max(min(limit, self.interview.page_size), 1)
        query = Query(words, limit=limit, offset=offset, cursor=cursor)
        if page := await self.interview.page(query):
            self._note_paging(query, page)
            self._note_count(query, page)
            self.read(page.documents)
        return page

    def read(self, documents: list[Document]) -> None:
        for document in documents:
            if known := self.documents.get(document.id):
                self.texts_vary |= known.text != document.text
                continue
            words = dict.fromkeys(self._words(document.full_text))
            word_for = dict(zip(map(self.term, words), words, strict=True))
            word_for.pop("", None)
            self.documents[document.id], self.terms[document.id] = document, list(word_for)
            self.holders.update(word_for.keys())
            self.word.update(word_for)
        self._progress()

    def is_askable(self, term: str) -> bool:
        """Engines tend to drop lone letters, and to split or drop numbers and long tokens."""
        word = self.word[term]
        return len(word) <= LONGEST_WORD and (
            not word.isascii() or (len(word) >= SHORTEST_WORD and word.isalpha())
        )

    def _note_count(self, query: Query, page: Page) -> None:
        if page.total and not page.partial:
            self.most_hits = max(self.most_hits, page.total.count)
            if len(query.words) == 1 and page.total.kind != "at_least":
                self.counts[query.words[0]] = page.total.count

    def _note_paging(self, query: Query, page: Page) -> None:
        if page.documents and not query.cursor:
            starts = self._pages.setdefault(query.words, {})
            if starts.setdefault(page.documents[0].id, query.offset) != query.offset:
                self.obeys_offset = False
