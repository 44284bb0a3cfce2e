"""The requests sent to learn about one database: their budget and their retries."""

import asyncio
from typing import TypeVar

from probes.dialects.base import Shortcut
from probes.errors import (
    MisconfiguredError,
    OversizedReplyError,
    RejectedQueryError,
    RemoteError,
    ThrottledError,
    UnauthorizedError,
)
from probes.records import Page, Query
from probes.remote import Remote

T = TypeVar("T")

ATTEMPTS = 2
#: Failures in a row that end the interview: fewer while the database may not be there at all.
MOST_FAILURES = 6
MOST_FAILURES_UNANSWERED = 3
FIRST_RETRY_SECONDS = 0.25
LONGEST_PAUSE = 300.0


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
        attempts = ATTEMPTS
        while attempts and self.requests_left > 0:
            await self._take_turn()
            try:
                page = await self.remote.ask(*self.remote.asking(query))
            except RemoteError as error:
                self._note(error)
                if isinstance(error, OversizedReplyError):
                    self.page_size = max(query.limit // 4, 1)
                if isinstance(error, RejectedQueryError | OversizedReplyError):
                    return None
                if not isinstance(error, ThrottledError):
                    attempts -= 1
                    await asyncio.sleep(FIRST_RETRY_SECONDS * 2 ** (self._failures - 1))
            else:
                if page.description and not self.answered:
                    await self._obey(page.description)
                self.answered, self._failures = True, 0
                return page
        return None

    async def shortcut(self, shortcut: Shortcut[T] | None) -> T | None:
        """The shortcut's answer; None if the engine lacks it, or denies it to these credentials."""
        while shortcut and self.requests_left > 1:  # the last is kept for a plain search
            await self._take_turn()
            try:
                answer = await self.remote.ask(*shortcut)
            except ThrottledError as error:
                self._note(error)
            except RemoteError:
                break
            else:
                self._failures = 0
                return answer
        return None

    async def _obey(self, description: str) -> None:
        # It needs the XML parser, which most serving processes never do.
        from probes.syndication import description_at, obey

        obey(await self.shortcut(description_at(description)))

    async def _take_turn(self) -> None:
        while pause := self.remote.pause_left():
            if pause > LONGEST_PAUSE:
                raise ThrottledError(
                    f"the database asked to be left alone for {pause / 60:.0f} minutes. "
                    "Sample it again after that."
                )
            await asyncio.sleep(pause)
        self.requests, self.requests_left = self.requests + 1, self.requests_left - 1

    def _note(self, error: RemoteError) -> None:
        """Raise the error if it is one too many."""
        self.last_error = error
        if self.answered and isinstance(error, RejectedQueryError):
            return
        self._failures += 1
        if self.answered or isinstance(
            error, RejectedQueryError | ThrottledError | OversizedReplyError
        ):
            allowed = MOST_FAILURES
        elif isinstance(error, UnauthorizedError | MisconfiguredError):
            allowed = 1
        else:
            allowed = MOST_FAILURES_UNANSWERED
        if self._failures >= allowed:
            raise error
