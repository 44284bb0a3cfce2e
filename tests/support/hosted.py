"""A broker and its engines on a thread of their own, for tests that use blocking clients."""

import socket
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from aiohttp.abc import AbstractResolver
from anyio.from_thread import start_blocking_portal
from yarl import URL

from broker.client import Client
from broker.demo import engines
from broker.server.app import serving
from broker.settings import load_settings
from probes.addresses import ForbiddenAddressError
from tests.support.brokers import TOKEN


class NoNames(AbstractResolver):
    def __init__(self, *_, **__):
        pass

    async def resolve(self, host, port=0, family=socket.AF_INET):
        raise socket.gaierror(socket.EAI_NONAME, "no name resolves in this test")

    async def close(self):
        pass


def socket_only_to(origin):
    def create(info, **_):
        family, kind, protocol, _, address = info
        if tuple(address[:2]) != (URL(origin).host, URL(origin).port):
            raise ForbiddenAddressError("only the test's own engines may be contacted")
        return socket.socket(family, kind, protocol)

    return create


@contextmanager
def hosted_engines(by_name, middlewares=()):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(engines.serving(by_name, middlewares)) as served,
    ):
        yield served


@dataclass
class Hosted:
    url: str
    admin: Client
    engines: engines.Engines

    def register(self, *names, **changes):
        jobs = [self.admin.add(self.engines.registration(name, **changes)) for name in names]
        for job in jobs:
            self.admin.wait(job)


@contextmanager
def hosted_broker(folder, served, **settings):
    """Whatever URL it is given, it can look up no name and connect to nothing but `served`."""
    settings = load_settings(**{"data": folder, "port": 0, "admin_token": TOKEN} | settings)
    with ExitStack() as stack:
        stack.enter_context(patch("aiohttp.connector.DefaultResolver", NoNames))
        stack.enter_context(patch("probes.transport.guarded_socket", socket_only_to(served.origin)))
        portal = stack.enter_context(start_blocking_portal())
        _, url = stack.enter_context(portal.wrap_async_context_manager(serving(settings)))
        yield Hosted(url, stack.enter_context(Client(url, TOKEN)), served)
