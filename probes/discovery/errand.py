"""The requests of one discovery or trial, of which no server can cause an endless number."""

from contextlib import suppress

from probes.dialects.base import Reply, Request
from probes.errors import MisconfiguredError, RemoteError
from probes.remote import Remotes
from probes.source import Source

MOST_REQUESTS = 60


class Errand:
    def __init__(self, remotes: Remotes) -> None:
        self._remotes, self._requests = remotes, 0

    async def fetch(self, source: Source, request: Request) -> Reply:
        self._requests += 1
        if self._requests > MOST_REQUESTS:
            raise MisconfiguredError(
                f"it was not worked out in {MOST_REQUESTS} requests. Give the URL of one index, "
                "its kind, and a word that has hits."
            )
        return await self._remotes.fetch(source, request)

    def hide(self, source: Source, text: str) -> str:
        with suppress(RemoteError):  # a secret that cannot be read was not sent either
            return self._remotes.hide(source, text)
        return text
