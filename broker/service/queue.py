"""Carries job ids to workers with taskiq: through Redis if there is one, else in the process."""

import asyncio
import logging
from collections.abc import Callable, Coroutine

from redis import RedisError
from taskiq import AsyncBroker, InMemoryBroker
from taskiq.exceptions import SendTaskError
from taskiq.receiver import Receiver
from taskiq_redis import ListQueueBroker

log = logging.getLogger(__name__)

SEND_SECONDS = 0.5
RECONNECT_SECONDS = 1.0


class Queue:
    """Delivery is not assured: workers also look in SQL for jobs that it has lost."""

    def __init__(
        self, redis_url: str | None, name: str, run: Callable[[str], Coroutine[None, None, None]]
    ):
        self._broker: AsyncBroker = (
            ListQueueBroker(redis_url, queue_name=name, socket_timeout=None)
            if redis_url
            else InMemoryBroker()
        )

        async def run_job(job: str) -> None:
            # In a task of its own, since taskiq logs a cancelled job as a failed one.
            await asyncio.wait([asyncio.create_task(run(job))])

        self._task = self._broker.register_task(run_job, task_name="run_job")

    async def send(self, job: str) -> None:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await self._task.kiq(job)
        except (SendTaskError, TimeoutError):
            log.warning("the queue is down; a worker will find the job in SQL", extra={"job": job})

    async def receive(self, at_once: int) -> None:
        """Run what other processes send, until cancelled."""
        while not isinstance(self._broker, InMemoryBroker):
            try:
                receiver = Receiver(self._broker, max_async_tasks=at_once, run_startup=False)
                await receiver.listen(asyncio.Event())
            except* (RedisError, OSError):
                await asyncio.sleep(RECONNECT_SECONDS)

    async def close(self) -> None:
        await self._broker.shutdown()
