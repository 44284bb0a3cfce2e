import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from redis import Redis
from sqlalchemy import select

from broker.api.keys import Key
from broker.api.search import SearchRequest
from broker.client import Client
from broker.demo.engines import Engine
from broker.errors import BrokerError, NotFoundError, UnavailableError
from broker.store import tables
from broker.store.sql import Store
from tests.support.brokers import documents
from tests.support.servers import wait_until

pytestmark = pytest.mark.xdist_group("cluster")


def routed(server, query):
    """Asks for nothing but a route, so it does not make the server catch up with the store."""
    return [database.name for database in server.client.route(query).databases]


def test_change_through_one_server_reaches_the_other_by_itself(cluster):
    one, other = cluster.servers
    with cluster.under_load():
        one.client.wait(one.client.add(cluster.registration("cooking", "kitchen")))
        wait_until(lambda: routed(other, "garlic") == ["kitchen"])

        other.client.remove("kitchen")
        wait_until(lambda: "kitchen" not in routed(one, "garlic"))

        reader = Client(other.url, one.client.issue_key(Key("reader")).secret)
        wait_until(lambda: succeeds(reader.route, "verdict"))
        one.client.revoke_key("reader")
        wait_until(lambda: not succeeds(reader.route, "verdict"))


def succeeds(call, *arguments):
    try:
        call(*arguments)
    except BrokerError:
        return False
    return True


def test_job_is_finished_after_its_server_and_its_worker_are_killed(cluster):
    (doomed, survivor), (first, second) = cluster.servers, cluster.workers
    second.kill()
    cluster.databases.held.add("sailing")
    with cluster.under_load(survivor):
        job = doomed.client.add(cluster.registration("sailing", "harbour"))
        doomed.kill()
        wait_until(lambda: "sailing" in cluster.databases.waiting)
        second.start()
        first.kill()
        cluster.databases.held.clear()

        survivor.client.wait(job)

        assert routed(survivor, "regatta") == ["harbour"]
    first.start()
    assert routed(doomed.start(), "regatta") == ["harbour"]


@pytest.mark.parametrize("fault", ["flushed", "stopped", "hung"])
def test_all_goes_on_without_redis_and_it_is_refilled(cluster, fault):
    one, other = cluster.servers
    with Redis.from_url(cluster.redis.url) as redis, cluster.under_load():
        begin, end = {
            "flushed": (redis.flushall, redis.flushall),
            "stopped": (cluster.redis.stop, cluster.redis.start),
            "hung": (cluster.redis.hang, cluster.redis.resume),
        }[fault]
        begin()
        try:
            one.client.wait(one.client.add(cluster.registration("astronomy", fault)))
            wait_until(lambda: fault in routed(other, "nebula"))
        finally:
            end()

        def cached_categories():
            return b"".join(b"".join(redis.hvals(key)) for key in redis.keys("*:categories"))

        wait_until(lambda: fault.encode() in cached_categories())
        one.client.wait(one.client.remove(fault))


def test_searches_go_on_without_postgresql_and_changes_get_a_503(cluster):
    one, _ = cluster.servers
    registration = cluster.registration("astronomy", "late")
    with cluster.under_load():
        cluster.postgres.stop()
        try:
            with pytest.raises(UnavailableError, match="SQL store"):
                one.client.add(registration)
            with pytest.raises(UnavailableError, match="SQL store") as for_readers:
                Client(one.url).databases()
            assert str(cluster.postgres.port) not in str(for_readers.value)
            assert one.client.call("GET", "/readyz", dict)["sql"] is False
            time.sleep(2)  # past every process's next look at the store
        finally:
            cluster.postgres.start()

        one.client.wait(one.client.add(registration))
        one.client.wait(one.client.remove("late"))


def test_database_deleted_while_it_is_sampled_leaves_nothing(cluster):
    one, other = cluster.servers
    cluster.databases.held.add("cooking")
    with cluster.under_load():
        one.client.add(cluster.registration("cooking", "ephemeral"))
        wait_until(lambda: "cooking" in cluster.databases.waiting)

        removal = other.client.remove("ephemeral")
        cluster.databases.held.clear()
        other.client.wait(removal)
        one.client.wait(one.client.reclassify())

    with pytest.raises(NotFoundError):
        one.client.database("ephemeral")
    with closing(Store(cluster.sql_url)) as store, store.reading() as sql:
        rows = [list(sql.execute(select(table))) for table in tables.metadata.sorted_tables]
    stored = "".join(str(tuple(row)) for table in rows for row in table)
    assert "verdict" in stored
    assert "ephemeral" not in stored
    assert "garlic" not in stored


def test_concurrent_reclassifications_end_on_the_newest_state(cluster):
    engines = cluster.databases.served.engines
    engines["growing"] = Engine(documents("cooking", 20))
    one, other = cluster.servers
    one.client.wait(one.client.add(cluster.registration("growing", "growing")))
    jobs = []
    with cluster.under_load():
        for size in range(21, 27):
            engines["growing"] = Engine(documents("cooking", size))
            jobs.append(cluster.servers[size % 2].client.reclassify(["growing"], sample=True))
            jobs.append(cluster.servers[size % 2].client.reclassify())
        for job in jobs:
            one.client.wait(job)

    assert one.client.database("growing") == other.client.database("growing")
    assert one.client.database("growing").size == 26
    one.client.wait(one.client.remove("growing"))


def test_rate_limit_of_a_host_holds_across_servers(cluster):
    one, other = cluster.servers
    job = one.client.change("law", {"limits": {"requests_per_second": 5}})
    other.client.wait(job)
    cluster.databases.arrivals.clear()

    def search(n):
        request = SearchRequest(q=f"verdict r{n}", database=("law",), timeout_ms=20_000)
        return cluster.servers[n % 2].client.search(request)

    with ThreadPoolExecutor(20) as threads:
        assert not any(results.partial for results in threads.map(search, range(20)))

    times = [time for _, time in cluster.databases.arrivals]
    # Five may go at once and the rest at five a second; each server alone would take 1 s.
    assert max(times) - min(times) > 2.5
    other.client.wait(one.client.change("law", {"limits": {"requests_per_second": 100_000}}))


def test_sigterm_lets_a_search_finish(cluster):
    server = cluster.servers[0]
    cluster.databases.held.add("law")
    with ThreadPoolExecutor() as threads:
        request = SearchRequest(q="statute drained", timeout_ms=20_000)
        search = threads.submit(server.client.search, request)
        wait_until(lambda: "law" in cluster.databases.waiting)

        server.process.terminate()
        wait_until(lambda: not succeeds(Client(server.url).route, "verdict"))
        cluster.databases.held.clear()

        assert search.result().hits
    assert server.process.wait() == 0
    server.start()
