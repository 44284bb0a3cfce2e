"""Redis as a cache and a notice board. It holds nothing that cannot be rebuilt, so it may fail."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from redis import RedisError
from redis.asyncio import Redis

T = TypeVar("T")
log = logging.getLogger(__name__)

#: What a query may spend waiting for Redis, and what everything else may.
QUERY_SECONDS = 0.005
BACKGROUND_SECONDS = 0.5
#: How long Redis is left alone after it failed.
REST_SECONDS = 1.0
QUERY_LIFETIME_SECONDS = 600
MOST_PENDING_WRITES = 1000


class Cache:
    """Without a Redis every read misses and every write is dropped."""

    def __init__(self, redis: Redis | None, deployment: str) -> None:
        self.redis = redis
        self.prefix = f"topicbroker:{deployment}"
        self._resting_until = 0.0
        self._writes: set[asyncio.Task[object]] = set()

    async def get(self, version: int, key: str) -> bytes | None:
        name = f"{self.prefix}:{version}:{key}"
        found = await self._try(lambda redis: redis.get(name), QUERY_SECONDS)
        return found if isinstance(found, bytes) else None

    def put(self, version: int, key: str, value: bytes) -> None:
        """Store a value for a few minutes, without waiting for Redis."""
        if self.redis and len(self._writes) < MOST_PENDING_WRITES:
            name = f"{self.prefix}:{version}:{key}"
            write = asyncio.create_task(
                self._try(lambda redis: redis.set(name, value, ex=QUERY_LIFETIME_SECONDS))
            )
            self._writes.add(write)
            write.add_done_callback(self._writes.discard)

    async def database_categories(self, version: int) -> bytes | None:
        found = await self._try(lambda redis: redis.hget(self._categories, str(version)))
        return found if isinstance(found, bytes) else None

    async def lacks_database_categories(self, version: int) -> bool:
        return await self._try(lambda redis: redis.hexists(self._categories, str(version))) is False

    async def put_database_categories(self, version: int, categories: bytes) -> None:
        """Those of other versions go, since they may name a database that has been removed."""

        def replace(redis: Redis) -> Awaitable[object]:
            transaction = redis.pipeline()
            transaction.delete(self._categories)
            transaction.hset(self._categories, str(version), categories)
            return transaction.execute()

        await self._try(replace)

    async def announce(self) -> None:
        """Tell every process that the store has changed."""
        await self._try(lambda redis: redis.publish(self._notices, b""))

    async def announcements(self) -> AsyncIterator[None]:
        while self.redis:
            try:
                async with self.redis.pubsub(ignore_subscribe_messages=True) as notices:
                    await notices.subscribe(self._notices)
                    while True:
                        if await notices.get_message(timeout=60):
                            yield
            except (RedisError, OSError):
                await asyncio.sleep(REST_SECONDS)

    async def is_up(self) -> bool | None:
        return bool(await self._try(lambda redis: redis.ping())) if self.redis else None

    @property
    def _categories(self) -> str:
        return f"{self.prefix}:categories"

    @property
    def _notices(self) -> str:
        return f"{self.prefix}:notices"

    async def _try(
        self, command: Callable[[Redis], Awaitable[T]], seconds: float = BACKGROUND_SECONDS
    ) -> T | None:
        if not self.redis or time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(seconds):
                return await command(self.redis)
        except (RedisError, OSError) as error:
            # Under load a few milliseconds can pass with a healthy Redis, so that is no verdict.
            if seconds > QUERY_SECONDS or not isinstance(error, TimeoutError):
                log.warning("Redis failed; going on without it", extra={"cause": repr(error)})
                self._resting_until = time.monotonic() + REST_SECONDS
            return None
