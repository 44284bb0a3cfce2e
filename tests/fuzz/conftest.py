import pytest
from aiohttp import web

from broker.errors import InvalidInputError
from tests.support.brokers import subject_engines
from tests.support.hosted import hosted_broker, hosted_engines


@pytest.fixture(scope="module")
def answer():
    """While it holds a body, the engines answer every request with that."""
    return []


@pytest.fixture(scope="module")
def broker(tmp_path_factory, answer):
    @web.middleware
    async def answering(request, handler):
        return web.Response(body=answer[0]) if answer else await handler(request)

    with (
        hosted_engines(subject_engines("astronomy", "cooking", "law"), [answering]) as engines,
        hosted_broker(tmp_path_factory.mktemp("data"), engines) as broker,
    ):
        assert_fenced(broker)
        broker.register(*engines.engines)
        yield broker


def assert_fenced(broker):
    """Generated URLs are handed to it only once it has failed to reach a second server of ours."""
    with hosted_engines(subject_engines("sailing")) as outside:
        for host in ("127.0.0.1", "localhost"):
            with pytest.raises(InvalidInputError):
                broker.admin.discover(
                    outside.registration("sailing")["url"].replace("127.0.0.1", host)
                )
        assert not outside.requests
