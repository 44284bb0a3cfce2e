"""CPU for one request through `Remote.search`, against a bare aiohttp GET of the same reply.

python -m benchmarks.remote_overhead
"""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Awaitable, Callable
from statistics import median

import aiohttp
import msgspec
from aiohttp import web

from probes.records import Document, Query
from probes.remote import Remotes
from probes.source import Fields, Limits, Source

ROUNDS, FAN_OUTS, FAN_OUT = 9, 150, 10
HITS = [Document(str(i), f"Title {i}", "word " * 60, f"https://a.example/{i}") for i in range(10)]
BODY = msgspec.json.encode({"total": 1000, "results": HITS})


def serve(listener: socket.socket) -> None:
    async def reply(_: web.Request) -> web.Response:
        return web.Response(body=BODY, content_type="application/json")

    app = web.Application()
    app.router.add_get("/", reply)
    web.run_app(app, sock=listener, print=None, access_log=None)


async def microseconds(request: Callable[[str], Awaitable[object]]) -> float:
    started = time.process_time()
    for _ in range(FAN_OUTS):
        # Distinct words, since yarl remembers the URLs that it has parsed.
        await asyncio.gather(*(request(f"w{time.monotonic_ns()}") for _ in range(FAN_OUT)))
    return (time.process_time() - started) * 1e6 / FAN_OUTS / FAN_OUT


async def compare(port: int) -> None:
    url = f"http://127.0.0.1:{port}/?q={{query}}&n={{limit}}&start={{offset}}"
    fields = Fields(hits="results", total="total", id="id", url="url", title="title", text="text")
    limits = Limits(requests_per_second=100_000)
    async with aiohttp.ClientSession() as http, Remotes() as remotes:
        remote = remotes.get(Source(name="a", kind="json", url=url, fields=fields, limits=limits))
        clock = asyncio.get_running_loop().time

        async def bare(word: str) -> object:
            async with http.get(url.format(query=word, limit=10, offset=0)) as reply:
                return msgspec.json.decode(await reply.read())

        async def guarded(word: str) -> object:
            return await remote.search(Query((word,)), clock() + 3)

        rounds = [(await microseconds(bare), await microseconds(guarded)) for _ in range(ROUNDS)]
    print(f"bare aiohttp   {median(theirs for theirs, _ in rounds):6.0f} µs")
    print(f"Remote.search  {median(ours for _, ours in rounds):6.0f} µs")
    print(f"ratio          {median(ours / theirs for theirs, ours in rounds):6.2f}")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=[listener], daemon=True)
        server.start()
        asyncio.run(compare(listener.getsockname()[1]))
        server.terminate()


if __name__ == "__main__":
    main()
