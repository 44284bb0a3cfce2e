"""Identical searches share one fan-out while it runs, and its reply for a short while after."""

import asyncio
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cachetools import TTLCache

from broker.api.search import Results
from broker.service.search import Search

#: The cache is bounded by the hits and outcomes in it, about a kilobyte each.
MOST_ITEMS = 20_000


@dataclass(slots=True)
class Flight:
    search: Search
    task: asyncio.Task[Results]
    waiters: int = 0


class SharedResults:
    def __init__(self, seconds: float) -> None:
        self._kept: TTLCache[Hashable, Results] = TTLCache(MOST_ITEMS, seconds, getsizeof=_items)
        self._flights: dict[Hashable, Flight] = {}

    def kept(self, key: Hashable) -> Results | None:
        return self._kept.get(key)

    @contextmanager
    def joined(self, key: Hashable, search: Search) -> Iterator[Flight]:
        """The like search under way, or else this one. It is cancelled when nobody waits for it."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = Flight(
                search, asyncio.create_task(self._run(key, search))
            )
        flight.waiters += 1
        try:
            yield flight
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]

    async def _run(self, key: Hashable, search: Search) -> Results:
        results = await search.run()
        if search.is_reusable and self._kept.ttl and _items(results) <= MOST_ITEMS:
            self._kept[key] = results
        return results


def _items(results: Results) -> int:
    return 1 + len(results.hits) + len(results.databases) + len(results.explanation or ())
