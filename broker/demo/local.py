"""A throwaway broker beside loopback engines, for synchronous code to drive through the API."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp.typedefs import Middleware
from anyio.from_thread import start_blocking_portal

from broker.api.jobs import Job
from broker.client import Client
from broker.demo import engines
from broker.demo.engines import Engine, Engines
from broker.server import app
from broker.service.broker import Broker
from broker.settings import Settings
from broker.store import samples
from broker.text import analyser_for, words
from probes.records import Sample


@dataclass(frozen=True)
class LocalBroker:
    client: Client
    admin_token: str
    broker: Broker
    served: Engines

    def add(self, engines: Mapping[str, Engine], sample: int) -> list[Job]:
        """Serve the engines and register them, to be learned from `sample` documents each."""
        self.served.engines.update(engines)
        jobs = []
        for name, engine in engines.items():
            sampling = {"documents": sample, "first_words": _first_words(engine)}
            jobs.append(self.client.add(self.served.registration(name, sampling=sampling)))
        return jobs

    def samples(self) -> dict[str, Sample]:
        with self.broker.store.reading() as sql:
            return {
                name: found for name in self.served.engines if (found := samples.get(sql, name))
            }


def _first_words(engine: Engine) -> list[str]:
    """One word that is sure to match, since the documents may hold no common one."""
    held = (word for document in engine.documents for word in words(document.full_text))
    return list(islice(filter(analyser_for().term, held), 1))


@contextmanager
def local_broker(
    wishes: Settings, port: int = 0, middlewares: Sequence[Middleware] = ()
) -> Iterator[LocalBroker]:
    """Only the token and the algorithms follow `wishes`: a real store must never be touched."""
    with ExitStack() as stack:
        token = wishes.admin_token or secrets.token_hex(16)
        settings = Settings(
            data=Path(stack.enter_context(TemporaryDirectory(prefix="topicbroker-"))),
            port=port,
            admin_token=token,
            language=wishes.language,
            classification=wishes.classification,
            search_budget=wishes.search_budget,
            reranker=wishes.reranker,
        )
        in_background = stack.enter_context(start_blocking_portal()).wrap_async_context_manager
        served = stack.enter_context(in_background(engines.serving({}, middlewares)))
        broker, url = stack.enter_context(in_background(app.serving(settings)))
        client = stack.enter_context(Client(url, token))
        yield LocalBroker(client, token, broker, served)
