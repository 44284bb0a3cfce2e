"""Processes for heavy work, so that it neither stalls the event loop nor swells the server."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Any

from broker.errors import BrokerError

PROCESSES = 2
#: Idle processes end after this long, and give their memory back.
IDLE_SECONDS = 20.0
#: Searches get the processor first.
NICENESS = 5


class Compute:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._calls = 0
        self._retirement: asyncio.TimerHandle | None = None

    async def run(self, function: str, *arguments: object) -> Any:
        """Call `module:function`. It goes by name so that this process need not import it."""
        if self._retirement:
            self._retirement.cancel()
        pool = self._pool = self._pool or ProcessPoolExecutor(
            PROCESSES, multiprocessing.get_context("spawn"), _prepare_process
        )
        self._calls += 1
        started = time.monotonic()
        try:
            return await asyncio.wrap_future(pool.submit(_call, function, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = None
            raise BrokerError("the process doing the work died; memory may have run out.") from None
        finally:
            self._calls -= 1
            if not self._calls and time.monotonic() - started > IDLE_SECONDS:
                # Long work leaves a process swollen, just when its result has to be loaded.
                self.stop()
            elif not self._calls:
                self._retirement = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.stop)

    def stop(self) -> None:
        """End the processes, whatever they are doing. The next call starts new ones."""
        if pool := self._pool:
            self._pool = None
            # Python 3.14 is the first to offer this as `terminate_workers`.
            for process in list(pool._processes.values()):
                process.kill()
            pool.shutdown(wait=False, cancel_futures=True)


def _call(function: str, *arguments: object) -> object:
    module, name = function.split(":")
    return getattr(import_module(module), name)(*arguments)


def _prepare_process() -> None:
    os.nice(NICENESS)
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) - 1)))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the parent decides when work is given up
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
