"""Identical searches share one fan-out while it runs, and its reply for a short while after."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass

from cachetools import TTLCache

from broker.api.search import Results

#: The cache is bounded by the hits and outcomes in it, about a kilobyte each.
MOST_ITEMS = 20_000


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Results]
    waiters: int = 0


class SharedResults:
    def __init__(self, seconds: float) -> None:
        self._kept: TTLCache[Hashable, Results] = TTLCache(MOST_ITEMS, seconds, getsizeof=_items)
        self._flights: dict[Hashable, _Flight] = {}

    def kept(self, key: Hashable) -> Results | None:
        return self._kept.get(key)

    def keep(self, key: Hashable, results: Results) -> None:
        if self._kept.ttl and _items(results) <= MOST_ITEMS:
            self._kept[key] = results

    async def share(
        self, key: Hashable, search: Callable[[], Coroutine[None, None, Results]]
    ) -> Results:
        """Join the search under way, or start it. It is cancelled when nobody waits for it."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(asyncio.create_task(search()))
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]


def _items(results: Results) -> int:
    return 1 + len(results.hits) + len(results.databases) + len(results.explanation or ())
