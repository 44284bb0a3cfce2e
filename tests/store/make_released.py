"""Write this release's stores to released/: `python -m tests.store.make_released`.

Run it once for each release that changes what is stored, and never replace an earlier release's.
"""

import asyncio
import lzma
import tempfile
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from broker.api.keys import Key
from broker.demo.engines import serving
from broker.service.access import hash_of
from broker.store import databases, keys
from broker.store.backup import write_backup
from tests.support.brokers import broker_api, documents, subject_engines

RELEASED = Path(__file__).with_name("released")
KEY = "the-key-to-the-restricted-database"
PATHS = {"astronomy": "science > astronomy", "cooking": "daily > cooking", "law": "daily > law"}
JSON_LINES = {"Content-Type": "application/x-ndjson"}


def rows(seed, label):
    return msgspec.json.Encoder().encode_lines(
        {"id": document.id, "title": document.title, "text": document.text} | label(subject)
        for subject in PATHS
        for document in documents(subject, 20, seed)
    )


async def fill(api, engines, taxonomy):
    if taxonomy == "given":
        examples = rows(1, lambda subject: {"categories": [PATHS[subject]]})
        await api.do("PUT", "/v1/taxonomy", data=examples, headers=JSON_LINES)
    await api.register(*(engines.registration(name, open=name != "law") for name in PATHS))
    stars = (await api.get("/v1/databases/astronomy"))["categories"][0]["id"]
    await api.do("PUT", f"/v1/databases/law/categories/{stars}", json={"held": True})
    if taxonomy == "learned":
        await api.do("PATCH", f"/v1/categories/{stars}", json={"label": "night sky"})
    items = rows(2, lambda subject: {"category": f"aisle {subject}"})
    await api.do("PUT", "/v1/catalogs/shop", data=items, headers=JSON_LINES)
    await api.do("POST", "/v1/catalogs/shop/answers", json={"answers": {"law-2-0": stars}})
    await api.broker.store.write(keys.add, Key("insider", databases=("law",)), hash_of(KEY))


def leave_loopback(sql, origin):
    """The engines' port means nothing once they have stopped."""
    for entry in databases.every(sql):
        url = entry.registration.url.replace(origin, "https://search.example")
        databases.change(sql, entry.name, registration=replace(entry.registration, url=url))


async def make(taxonomy, folder):
    async with serving(subject_engines(*PATHS)) as engines, broker_api(folder) as api:
        await fill(api, engines, taxonomy)
        await api.broker.store.write(leave_loopback, engines.origin)
        write_backup(api.broker.store, folder / "backup")


if __name__ == "__main__":
    for taxonomy in ("learned", "given"):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(make(taxonomy, Path(folder)))
            file = RELEASED / f"{version('topicbroker')}-{taxonomy}.sqlite.xz"
            file.write_bytes(lzma.compress(Path(folder, "backup").read_bytes()))
            print(f"Wrote {file.name}.")
