"""The floor for `benchmarks.query`: ask every URL with aiohttp, decode, and take hits in turn.

python -m benchmarks.query_floor PORT TIMEOUT_SECONDS URL ...
"""

import asyncio
import sys

import aiohttp
import msgspec
import uvloop
from aiohttp import web

HITS = 10


async def application(timeout: float, urls: list[str]) -> web.Application:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(timeout)
    )

    async def hits_of(url: str, words: str) -> list[object]:
        try:
            async with session.get(url.format(query=words)) as response:
                return msgspec.json.decode(await response.read())["results"]
        except TimeoutError:
            return []

    async def search(request: web.Request) -> web.Response:
        words = request.rel_url.raw_query_string.removeprefix("q=")
        pages = await asyncio.gather(*(hits_of(url, words) for url in urls))
        in_turn = [page[rank] for rank in range(HITS) for page in pages if rank < len(page)]
        return web.json_response(body=msgspec.json.encode({"hits": in_turn[:HITS]}))

    app = web.Application()
    app.router.add_get("/search", search)
    return app


if __name__ == "__main__":
    port, timeout, *urls = sys.argv[1:]
    app, loop = application(float(timeout), urls), uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None, print=None, loop=loop)
