"""The requests sent to learn about one database: their budget and their retries."""

import asyncio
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
from probes.records import Page, Query
from probes.remote import Remote

T = TypeVar("T")

#: Failures in a row that end the interview, before the database has first answered and after.
FAILURES_AT_FIRST = 3
FAILURES_LATER = 6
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
