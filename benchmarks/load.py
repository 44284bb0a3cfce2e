"""Putting a server under load, and reading what that costs it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
import msgspec
import numpy as np
import psutil
import uvloop


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def _over_family(pid: int, read: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for member in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += read(member)
    return total


def cpu_seconds(pid: int) -> float:
    """Of a process and of all that it has started, living or dead."""
    return _over_family(pid, lambda member: sum(member.cpu_times()[:4]))


def megabytes(pid: int) -> float:
    return _over_family(pid, lambda member: member.memory_info().rss / 1e6)


def serving_megabytes(pid: int) -> float:
    """Of a server and its forks, but not its helpers. Shared pages are split among their users."""
    command = psutil.Process(pid).cmdline()
    return _over_family(
        pid, lambda member: member.memory_full_info().pss / 1e6 * (member.cmdline() == command)
    )


class _Hit(msgspec.Struct):
    url: str


class _Reply(msgspec.Struct):
    hits: list[_Hit] = []
    #: searx's name for them.
    results: list[_Hit] = []


@dataclass
class Tally:
    """The sums over one or more spells of load."""

    seconds: float = 0
    cpu_seconds: float = 0
    #: The queries whose own document was among the first ten hits.
    found: int = 0
    #: Those that got an error.
    failed: int = 0
    waits: list[float] = field(default_factory=list)

    @property
    def cpu_ms(self) -> float:
        return self.cpu_seconds * 1000 / len(self.waits)

    def wait_ms(self, percentile: float) -> float:
        return float(np.percentile(self.waits, percentile)) * 1000

    def add_spell(
        self, pid: int, url: str, queries: Iterator[tuple[str, str]], clients: int
    ) -> "Tally":
        """Each client sends its next query when it has the last reply, until they run out."""

        async def client(http: aiohttp.ClientSession) -> None:
            for text, link in queries:
                sent = time.perf_counter()
                async with http.get(url, params={"q": text}) as response:
                    body = await response.read()
                self.waits.append(time.perf_counter() - sent)
                reply = msgspec.json.decode(body, type=_Reply) if response.ok else _Reply()
                self.failed += not response.ok
                self.found += _Hit(link) in (reply.hits or reply.results)[:10]

        async def run() -> None:
            async with aiohttp.ClientSession() as http:
                await asyncio.gather(*(client(http) for _ in range(clients)))

        used, started = cpu_seconds(pid), time.perf_counter()
        uvloop.run(run())
        self.seconds += time.perf_counter() - started
        self.cpu_seconds += cpu_seconds(pid) - used
        return self
