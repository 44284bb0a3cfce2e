"""Loopback engines for tests that run no event loop of their own."""

import asyncio
import threading

from aiohttp import web

from broker.demo.engines import serving
from tests.support.brokers import subject_engines


class Databases:
    """Loopback engines in a thread of their own. Requests to a name in `held` wait."""

    def __init__(self):
        self.held, self.waiting, self.arrivals = set(), set(), []
        self._started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()])

    async def _serve(self):
        @web.middleware
        async def holding(request, handler):
            name = request.match_info["name"]
            self.arrivals.append((name, asyncio.get_running_loop().time()))
            while name in self.held:
                self.waiting.add(name)
                await asyncio.sleep(0.02)
            self.waiting.discard(name)
            return await handler(request)

        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        async with serving(subject_engines(), [holding]) as self.served:
            self._started.set()
            await self._stopped.wait()

    def __enter__(self):
        self._thread.start()
        self._started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join()
