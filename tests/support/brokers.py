"""A real broker over loopback engines, in the test's event loop or as a process of its own."""

import asyncio
import os
import random
import subprocess
import sys
from contextlib import asynccontextmanager

import aiohttp

from broker.client import Client
from broker.demo.engines import Engine
from broker.server.app import serving
from broker.settings import load_settings
from probes.records import Document
from tests.support.servers import free_port, listens, wait_until

TOKEN = "the-admin-token-of-the-tests"

SUBJECTS = {
    "astronomy": "telescope galaxy comet orbit nebula planet eclipse quasar meteor star lunar sun",
    "cooking": "recipe oven garlic simmer pastry butter sauce flour roast onion saucepan dough",
    "law": "court statute verdict appeal plaintiff contract judge tort witness jury clause lawsuit",
    "sailing": "mast harbour keel rudder regatta anchor tide spinnaker hull mooring jib knots",
}
COMMON = ["time", "new", "work", "year", "people", "report", "use", "first"]


def documents(subject, count=60, seed=0):
    """Made-up documents in a subject's words, each with one word that no other has."""
    rng, words = random.Random(f"{subject}{seed}"), SUBJECTS[subject].split()
    return [
        Document(
            f"{subject}-{seed}-{n}",
            " ".join(rng.sample(words, 3)),
            " ".join(
                [*rng.choices(words, k=12), *rng.sample(COMMON, 3), f"{subject[:3]}{seed}x{n}"]
            ),
            f"https://{subject}.example/{seed}/{n}",
        )
        for n in range(count)
    ]


def subject_engines(*subjects):
    return {subject: Engine(documents(subject)) for subject in subjects or SUBJECTS}


class Api:
    """Calls a server over HTTP, as the admin unless given another `token` or None."""

    def __init__(self, http, url, broker=None):
        self.http, self.url, self.broker = http, url, broker

    async def send(self, method, path, token=TOKEN, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        reply = await self.http.request(method, self.url + path, headers=headers, **options)
        await reply.read()
        return reply

    async def call(self, method, path, **options):
        reply = await self.send(method, path, **options)
        assert reply.ok, await reply.text()
        return await reply.json()

    async def get(self, path, token=TOKEN, **params):
        return await self.call("GET", path, token=token, params=params)

    async def ended(self, accepted):
        path = f"/v1/jobs/{accepted['job']['id']}"
        while (job := await self.get(path))["status"] not in ("done", "failed"):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return job

    async def do(self, method, path, **options):
        """Make a change, and wait until its job is done."""
        job = await self.ended(await self.call(method, path, **options))
        assert job["status"] == "done", job

    async def register(self, *registrations):
        await asyncio.gather(*(self.do("POST", "/v1/databases", json=r) for r in registrations))


@asynccontextmanager
async def broker_api(folder, **settings):
    settings = load_settings(**{"data": folder, "port": 0, "admin_token": TOKEN} | settings)
    async with serving(settings) as (broker, url), aiohttp.ClientSession() as http:
        yield Api(http, url, broker)


class BrokerProcess:
    """`topicbroker serve` or `topicbroker worker`; settings go in as TOPICBROKER_* variables."""

    def __init__(self, folder, *command, **settings):
        self.command, self.port = command or ("serve",), free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / f"{self.port}.log"
        settings = {"data": folder / "data", "port": self.port, "admin_token": TOKEN} | settings
        self.env = os.environ | {f"TOPICBROKER_{k.upper()}": str(v) for k, v in settings.items()}
        self.client = Client(self.url, TOKEN)

    def start(self):
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "broker", *self.command]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        if self.command[0] == "serve":
            wait_until(lambda: listens(self.port) or self.process.poll() is not None)
            assert self.process.poll() is None, self.log.read_text()
        return self

    def run(self, *arguments):
        """Run another command with the same settings, so against this server."""
        command = [sys.executable, "-m", "broker", *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
