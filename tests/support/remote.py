"""A loopback database whose every reply a test scripts."""

import asyncio
import socket
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web
from aiohttp.abc import AbstractResolver

from probes.records import Query
from probes.source import Source

HIT = {"id": "1", "title": "Apples", "text": "Apple trees", "url": "https://a.example/1"}


async def one_hit(request):
    return web.json_response({"total": 1, "results": [HIT]})


def answering(**reply):
    async def handler(request):
        return web.Response(**reply)

    return handler


async def hanging(request):
    await asyncio.Event().wait()


class Scripted:
    """Answers with `handler`, and keeps the requests that it got and those still open."""

    def __init__(self, handler):
        self.handler, self.requests, self.open = handler, [], 0

    async def handle(self, request):
        self.requests.append(request)
        self.open += 1
        try:
            return await self.handler(request)
        finally:
            self.open -= 1

    def source(self, name="db", **changes):
        return source_at(self.origin, name, **changes)


def source_at(origin, name="db", **changes):
    parts = ("total", "id", "url", "title", "text")
    settings = {
        "name": name,
        "kind": "json",
        "url": origin + "/search?q={query}&n={limit}&start={offset}",
        "fields": {"hits": "results"} | {part: part for part in parts},
        "limits": {"requests_per_second": 100_000},
    }
    return msgspec.convert(settings | changes, Source)


@asynccontextmanager
async def scripted(handler=one_hit, tls=None):
    database = Scripted(handler)
    server = web.Server(database.handle, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        database.port = runner.addresses[0][1]
        database.origin = f"{'https' if tls else 'http'}://127.0.0.1:{database.port}"
        yield database
    finally:
        await runner.cleanup()


class LoopbackResolver(AbstractResolver):
    """Gives 127.0.0.1 for every name."""

    async def resolve(self, host, port=0, family=socket.AF_INET):
        address = {"hostname": host, "host": "127.0.0.1", "port": port}
        return [address | {"family": socket.AF_INET, "proto": 0, "flags": 0}]

    async def close(self):
        pass


async def search(remote, word="apple", seconds=30, **options):
    deadline = asyncio.get_running_loop().time() + seconds
    return await remote.search(Query((word,)), deadline, **options)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)
