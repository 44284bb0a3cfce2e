"""Search for minutes while databases break and mend, and watch the server's memory and sockets.

python -m benchmarks.soak [SECONDS]
"""

import asyncio
import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import aiohttp
import psutil
from aiohttp import web

from broker.demo.engines import Engine, serving
from tests.support.brokers import SUBJECTS, Api, BrokerProcess, documents

DATABASES = 20
CLIENTS = 8
QUERIES_PER_SECOND = 100
FAULTS = ("hang", "trickle", "huge", "cut", "error", "throttle", "garbage")
faults: dict[str, str] = {}
open_requests: Counter[str] = Counter()


@web.middleware
async def misbehaving(request, handler):
    fault = faults.get(request.match_info["name"])
    open_requests[fault] += 1
    try:
        return await (misbehave(fault, request) if fault else handler(request))
    except ConnectionError:
        return web.Response()
    finally:
        open_requests[fault] -= 1


async def misbehave(fault, request):
    if fault == "hang":
        await asyncio.sleep(600)
    if fault in ("trickle", "huge", "cut"):
        reply = web.StreamResponse()
        await reply.prepare(request)
        for _ in range(1 if fault == "cut" else 1000):
            await reply.write(b" " * (2**20 if fault == "huge" else 1))
            await asyncio.sleep(0.2 if fault == "trickle" else 0)
        if request.transport:
            request.transport.abort()
        return reply
    if fault == "throttle":
        return web.Response(status=429, headers={"Retry-After": "2"})
    return web.Response(status=500 if fault == "error" else 200, text="<h1>Sorry</h1>")


async def search(api, rng, numbers, statuses, outcomes):
    """One client. Now and then it streams, shortens the deadline or hangs up."""
    while True:
        words = rng.sample(rng.choice(list(SUBJECTS.values())).split(), 2)
        params = {"q": f"{' '.join(words)} n{next(numbers)}"}
        params |= rng.choice([{}, {}, {"route": "all"}, {"timeout_ms": 200}, {"explain": "true"}])
        path = rng.choice(["/v1/search"] * 4 + ["/v1/search/stream"])
        try:
            async with asyncio.timeout(rng.choice([60] * 9 + [0.01])):
                reply = await api.send("GET", path, params=params)
            statuses[reply.status] += 1
            if reply.ok and path == "/v1/search":
                outcomes.update(found["status"] for found in (await reply.json())["databases"])
        except TimeoutError:
            statuses["hung up"] += 1
        await asyncio.sleep(CLIENTS / QUERIES_PER_SECOND)


async def switch_faults(api, rng, names):
    for turn in itertools.count(1):
        faults.clear()
        faults.update({name: rng.choice(FAULTS) for name in rng.sample(names, rng.randrange(5))})
        if turn % 6 == 0:
            await api.call("POST", "/v1/admin/reclassify", json={"sample": True})
        await asyncio.sleep(10)


async def soak(server, seconds):
    subjects = itertools.islice(itertools.cycle(SUBJECTS), DATABASES)
    collections = {f"db{n}": Engine(documents(s, 200, n)) for n, s in enumerate(subjects)}
    process, rng = psutil.Process(server.process.pid), random.Random(0)
    statuses, outcomes, numbers, megabytes = Counter(), Counter(), itertools.count(), []
    async with serving(collections, [misbehaving]) as engines, aiohttp.ClientSession() as http:
        api = Api(http, server.url)
        await api.register(*map(engines.registration, collections))
        async with asyncio.TaskGroup() as group:
            load = [search(api, rng, numbers, statuses, outcomes) for _ in range(CLIENTS)]
            tasks = [*map(group.create_task, [*load, switch_faults(api, rng, list(collections))])]
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                await asyncio.sleep(1)
                megabytes.append(process.memory_info().rss / 2**20)
            for task in tasks:
                task.cancel()
        faults.clear()
        await asyncio.sleep(90)  # until breakers have closed, and idle connections have expired
        port = int(engines.origin.rpartition(":")[2])
        sockets = [c for c in process.net_connections() if c.raddr and c.raddr.port == port]
        partial = (await api.get("/v1/search", q="report", route="all"))["partial"]
    fifth = len(megabytes) // 5
    print("replies:", dict(statuses))
    print("database outcomes:", dict(outcomes))
    print(
        "server MB by fifth of the run:",
        [round(median(megabytes[i * fifth :][:fifth])) for i in range(5)],
    )
    print(
        "90 s later: requests open",
        open_requests.total(),
        "- connections to databases",
        len(sockets),
    )
    print("all databases answer again:", not partial)
    print("tracebacks in the log:", server.log.read_text().count("Traceback"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, BrokerProcess(Path(folder)) as server:
        asyncio.run(soak(server, int(sys.argv[1]) if sys.argv[1:] else 600))
