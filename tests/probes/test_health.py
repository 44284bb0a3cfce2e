import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from probes import health
from probes import remote as remote_module
from probes.errors import DeadlineError, RemoteError, SuspendedError, ThrottledError
from probes.remote import Remotes
from probes.statuses import seconds_to_wait
from tests.support.remote import answering, hanging, one_hit, scripted, search, until


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(health, "FIRST_BACKOFF", 0.02)
    monkeypatch.setattr(remote_module, "CHECK_PATIENCE", 0.05)


async def fail(remote, times, error=RemoteError, **options):
    for _ in range(times):
        with pytest.raises(error):
            await search(remote, **options)


def words_sent(database):
    return [request.query["q"] for request in database.requests]


@pytest.mark.parametrize(("handler", "seconds"), [(answering(status=500), 30), (hanging, 0.2)])
async def test_failing_database_is_suspended_and_comes_back_without_a_search(handler, seconds):
    async with scripted(handler) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 3, seconds=seconds)
        await until(lambda: remote.health.state == "suspended")
        await fail(remote, 1, SuspendedError, word="spared")
        database.handler = one_hit
        await until(lambda: remote.health.state == "ok")
        assert (await search(remote)).documents
        assert "spared" not in words_sent(database)
        assert (remote.health.requests, remote.health.errors) == (4, 3)


async def test_retries_back_off_up_to_half_a_minute(monkeypatch):
    monkeypatch.setattr(health, "FIRST_BACKOFF", 1.0)
    sleeps, done = [], asyncio.Event()

    async def note(seconds):
        sleeps.append(seconds)

    async def check():
        if len(sleeps) < 8:
            raise RemoteError("down")
        done.set()

    monkeypatch.setattr(asyncio, "sleep", note)
    breaker = health.Breaker("db", check)
    for _ in range(3):
        breaker.failed(RemoteError("down"), suspect=True)
    await done.wait()
    for slept, longest in zip(sleeps, [1, 2, 4, 8, 16, 30, 30, 30], strict=True):
        assert 0.75 * longest <= slept <= longest


async def test_suspension_spares_the_other_databases_of_the_host():
    async def by_path(request):
        return web.Response(status=500) if request.path == "/search" else await one_hit(request)

    async with scripted(by_path) as host, Remotes() as remotes:
        broken = remotes.get(host.source())
        await fail(broken, 3)
        await until(lambda: broken.health.state == "suspended")
        sound = remotes.get(host.source("sound", url=host.origin + "/sound?q={query}"))
        assert (await search(sound)).documents


async def test_short_deadlines_are_not_held_against_a_database():
    async with scripted(hanging) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 10, DeadlineError, seconds=0.02, impatient=True)
        assert remote.health.state == "ok"


@pytest.mark.parametrize("status", [400, 500])
async def test_query_that_always_fails_suspends_nothing(status):
    async def choking(request):
        odd = request.query["q"] == "odd"
        return web.Response(status=status) if odd else await one_hit(request)

    async with scripted(choking) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 12, word="odd")
        assert words_sent(database).count("odd") == 12
        assert (await search(remote)).documents


async def test_removed_database_is_no_longer_retried():
    async with scripted(hanging) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 3, seconds=0.1)
        await until(lambda: remote.health.state == "suspended")
        remotes.keep_only([])
        await until(lambda: not any("_watch" in repr(task) for task in asyncio.all_tasks()))


async def test_nothing_is_sent_during_retry_after():
    throttling = answering(status=429, headers={"Retry-After": "600"})
    async with scripted(throttling) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 5, ThrottledError)
        assert len(database.requests) == 1
        assert remote.health.state == "throttled"


async def test_searching_resumes_after_throttling():
    async with scripted(answering(status=429)) as database, Remotes() as remotes:
        remote = remotes.get(database.source())
        await fail(remote, 1, ThrottledError)
        database.handler = one_hit
        await until(lambda: remote.health.state == "ok")
        assert (await search(remote)).documents


def test_retry_after_is_seconds_or_a_date():
    assert seconds_to_wait("120") == 120
    assert seconds_to_wait(formatdate(time.time() + 3600, usegmt=True)) == pytest.approx(3600, 0.1)
    assert seconds_to_wait("Wed, 21 Oct 2015 07:28:00 GMT") == 0
    assert [seconds_to_wait(text) for text in ("soon", "nan", "inf", "")] == [None] * 4
