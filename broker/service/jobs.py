"""Running jobs: each is claimed in SQL, kept alive, and taken over if its run dies."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

import msgspec
from sqlalchemy import Connection

from broker.api.jobs import Accepted, Job
from broker.errors import BrokerError, UnavailableError
from broker.service.queue import Queue
from broker.store import jobs
from broker.store.jobs import REBUILD, Claim, LapsedClaimError
from broker.store.sql import Store

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)

AT_ONCE = 32
TICK_SECONDS = 0.5
#: A job still queued after this long, beside an idle worker, was lost by the queue.
DELIVERY_SECONDS = 2.0
MOST_ATTEMPTS = 5
#: During a burst of jobs a rebuild waits this many times as long as the last one took, within
#: the bounds, so that rebuilding takes a small part of the time and early results still show.
PATIENCE = 4
PATIENCE_SECONDS = (3.0, 60.0)


@dataclass
class Run:
    """One attempt at a job. It may be repeated, so it stores its results through `write` alone."""

    claim: Claim
    store: Store
    progress: float = 0.0
    task: "asyncio.Task[object] | None" = field(default_factory=asyncio.current_task)

    def arguments(self, shape: type[T]) -> T:
        return msgspec.json.decode(self.claim.arguments, type=shape)

    async def write(
        self, step: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `Store.write`, but only while this run holds the job."""

        def fenced(sql: Connection) -> T:
            jobs.check(sql, self.claim)
            return step(sql, *args, **kwargs)

        return await self.store.write(fenced)


class Jobs:
    def __init__(self, store: Store, redis_url: str | None, prefix: str) -> None:
        #: What runs each kind of job. A BrokerError fails the job with its message.
        self.handlers: dict[str, Callable[[Run], Awaitable[None]]] = {}
        #: What records the error elsewhere, for the kinds of job that others would wait for.
        self.on_giving_up: dict[str, Callable[[Run, str], Awaitable[None]]] = {}
        self._store = store
        self._queue = Queue(redis_url, f"{prefix}:jobs", self._run_in_turn)
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._runs: dict[str, Run] = {}
        self._nudged = asyncio.Event()
        self._rebuild_seconds = 0.0
        self._working = False

    async def submit(
        self, step: Callable[Concatenate[Connection, P], Job], *args: P.args, **kwargs: P.kwargs
    ) -> Accepted:
        """Store a change together with the job that completes it, then send the job on its way."""
        job = await self._store.write(step, *args, **kwargs)
        if job.status == "queued":
            await self._queue.send(job.id)
        else:
            self._nudged.set()
        return Accepted(job)

    async def work(self) -> None:
        """Run jobs until cancelled, and then hand back those that are unfinished."""
        self._working = True
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._queue.receive(AT_ONCE))
                tasks.create_task(self._keep_claims())
                while True:
                    self._nudged.clear()
                    with suppress(UnavailableError):
                        await self._start_due_jobs(tasks)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._nudged.wait(), TICK_SECONDS)
        finally:
            self._working = False
            running = [run.task for run in self._runs.values() if run.task and run.task.cancel()]
            await asyncio.gather(*running, return_exceptions=True)

    async def close(self) -> None:
        await self._queue.close()

    async def _start_due_jobs(self, tasks: asyncio.TaskGroup) -> None:
        if not await self._store.read(jobs.any_busy):
            return
        shortest, longest = PATIENCE_SECONDS
        patience = min(longest, max(shortest, PATIENCE * self._rebuild_seconds))
        if rebuild := await self._store.read(jobs.due_rebuild, patience):
            tasks.create_task(self._run(rebuild))
        if not self._slots.locked():
            idle = max(0, AT_ONCE - len(self._runs))
            for job in await self._store.read(jobs.abandoned, DELIVERY_SECONDS, idle):
                tasks.create_task(self._run_in_turn(job))

    async def _keep_claims(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if progress := {run.claim: run.progress for run in self._runs.values()}:
                with suppress(UnavailableError):
                    for lapsed in await self._store.write(jobs.renew, progress):
                        # A rebuild ends its own claim as it publishes.
                        run = self._runs.get(lapsed.job)
                        if run and run.task and lapsed.kind != REBUILD:
                            run.task.cancel()

    async def _run_in_turn(self, job: str) -> None:
        async with self._slots:
            await self._run(job)

    async def _run(self, job: str) -> None:
        if job in self._runs or not self._working:
            return
        # With SQL down the claim simply runs out, and the job is taken up again.
        with suppress(UnavailableError, LapsedClaimError):
            if claim := await self._store.write(jobs.claim, job):
                started = time.monotonic()
                run = self._runs[job] = Run(claim, self._store)
                try:
                    await self._store.write(jobs.end, claim, await self._attempt(run))
                except asyncio.CancelledError:
                    await self._store.write(jobs.release, claim)
                    raise
                finally:
                    del self._runs[job]
                if claim.kind == REBUILD:
                    self._rebuild_seconds = time.monotonic() - started
                if not self._runs:
                    self._nudged.set()

    async def _attempt(self, run: Run) -> str | None:
        """Run the job, and return its error if it has one."""
        if run.claim.attempts > MOST_ATTEMPTS:
            given_up = (
                f"the job was cut short {MOST_ATTEMPTS} times. The workers' logs may say why."
            )
            if clean_up := self.on_giving_up.get(run.claim.kind):
                await clean_up(run, given_up)
            return given_up
        try:
            await self.handlers[run.claim.kind](run)
        except UnavailableError as error:
            log.warning("a job was cut short", extra={"job": run.claim.job, "cause": str(error)})
            raise
        except LapsedClaimError:
            raise
        except BrokerError as error:
            return str(error)
        except Exception:
            log.exception("a job failed", extra={"job": run.claim.job})
            return f"an unexpected error; the worker's log has it under job {run.claim.job}."
        return None
