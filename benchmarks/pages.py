"""How long each web page takes with many databases, beside the API call that holds its data.

python -m benchmarks.pages [DATABASES]
"""

import asyncio
import json
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

import aiohttp
import psutil

from benchmarks.corpus import COMMONEST_WORD
from benchmarks.learning import sample
from broker.demo.engines import Engine, serving
from tests.support.brokers import Api, BrokerProcess

DOCUMENTS = 20
CATALOG_ITEMS = 5000
REPEATS = 30
TARGET_MS = 100


async def fill(api, engines):
    sampling = {"documents": DOCUMENTS, "requests": 10, "first_words": [COMMONEST_WORD]}
    registrations = (engines.registration(name, sampling=sampling) for name in engines.engines)
    accepted = [await api.call("POST", "/v1/databases", json=each) for each in registrations]
    for each in accepted:
        assert (job := await api.ended(each))["status"] == "done", job
    items = [
        {"id": f"{name}-{item.id}", "text": item.text, "category": name}
        for name, engine in engines.engines.items()
        for item in engine.documents[:5]
    ]
    await api.do(
        "PUT",
        "/v1/catalogs/shop",
        data="\n".join(map(json.dumps, items[:CATALOG_ITEMS])),
        headers={"Content-Type": "application/x-ndjson"},
    )


async def milliseconds(api, path, queries):
    """The first time, the median and the slowest. A search is new each time, so never cached."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        reply = await api.send("GET", path.format(q=next(queries)), allow_redirects=False)
        times.append((time.perf_counter() - started) * 1000)
        assert reply.status == 200, (path, reply.status)
    return times[0], median(times), max(times)


async def measure(api, server, documents):
    rng = random.Random(0)
    queries = ("+".join(rng.sample(rng.choice(documents).text.split()[:20], 3)) for _ in count())
    topics = (await api.get("/v1/taxonomy"))["categories"]
    largest = max(topics, key=lambda topic: topic["databases"])["id"]
    print(f"{len(topics)} categories. Times in ms; a search's include its databases' own.\n")
    print(f"{'page':32}{'first':>8}{'median':>8}{'slowest':>8}{'CPU':>8}{'/ API':>8}")
    medians = []
    for page, call in {
        "/": "/v1/taxonomy",
        "/?q={q}": "/v1/search?q={q}&explain=true",
        "/topics": "/v1/taxonomy",
        f"/topics?category={largest}": f"/v1/categories/{largest}",
        "/databases": "/v1/databases?limit=50",
        "/databases?name=99": "/v1/databases?contains=99",
        "/databases/db-1": "/v1/databases/db-1/categories",
        "/add": "/healthz",
        "/catalogs": "/v1/catalogs",
        "/catalogs/shop?tab=questions": "/v1/catalogs/shop/questions",
        "/catalogs/shop?tab=items": "/v1/catalogs/shop/items?limit=50",
        "/catalogs/shop?tab=mapping": "/v1/catalogs/shop/mapping?limit=50",
        "/sign-in": "/healthz",
    }.items():
        used = sum(server.cpu_times()[:2])
        first, middle, slowest = await milliseconds(api, page, queries)
        cpu = (sum(server.cpu_times()[:2]) - used) * 1000 / REPEATS
        _, bare, _ = await milliseconds(api, call, queries)
        figures = (first, middle, slowest, cpu, middle / bare)
        print(f"{page[:31]:32}", *(f"{figure:8.1f}" for figure in figures), sep="")
        medians.append(middle)
    return max(medians)


async def main(databases):
    engines = {f"db-{n}": Engine(sample(n).documents[:DOCUMENTS]) for n in range(databases)}
    documents = [document for engine in engines.values() for document in engine.documents]
    with tempfile.TemporaryDirectory() as folder, BrokerProcess(Path(folder)) as broker:
        async with serving(engines) as served, aiohttp.ClientSession() as http:
            api = Api(http, broker.url)
            await fill(api, served)
            return await measure(api, psutil.Process(broker.process.pid), documents)


if __name__ == "__main__":
    worst = asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
    sys.exit(f"A page takes over {TARGET_MS} ms." if worst > TARGET_MS else None)
