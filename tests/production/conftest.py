"""Two servers and two workers on real PostgreSQL and Redis, searched throughout by a client."""

import itertools
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pytest

from broker.api.search import SearchRequest
from tests.support.brokers import BrokerProcess
from tests.support.databases import Databases
from tests.support.servers import PostgresServer, RedisServer


@dataclass
class Cluster:
    postgres: PostgresServer
    redis: RedisServer
    sql_url: str
    databases: Databases
    servers: list
    workers: list
    numbers: itertools.count = field(default_factory=itertools.count)

    def registration(self, subject, name):
        return self.databases.served.registration(subject) | {"name": name}

    @contextmanager
    def under_load(self, *servers):
        """Search without pause, and fail if any search does."""
        stopped, outcomes = threading.Event(), []

        def search(server):
            while not stopped.wait(0.02):
                request = SearchRequest(q=f"verdict {next(self.numbers)}", timeout_ms=20_000)
                try:
                    outcomes.append("law" in server.client.search(request).hits[0].database)
                except Exception as error:
                    outcomes.append(error)

        threads = [threading.Thread(target=search, args=[s]) for s in servers or self.servers]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopped.set()
            for thread in threads:
                thread.join()
        assert set(outcomes) == {True}


@pytest.fixture(scope="module")
def databases():
    with Databases() as databases:
        yield databases


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, databases):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        redis, postgres = RedisServer(), PostgresServer()
        for server, end in ((redis, redis.stop), (postgres, postgres.remove)):
            server.start()
            stack.callback(end)
        shared = {"database_url": postgres.new_database(), "redis_url": redis.url}
        workers, servers = (
            [stack.enter_context(BrokerProcess(folder, *command, **shared)) for _ in range(2)]
            for command in (["worker"], ["serve", "--no-jobs"])
        )
        cluster = Cluster(postgres, redis, shared["database_url"], databases, servers, workers)
        job = servers[0].client.add(cluster.registration("law", "law"))
        for server in servers:
            server.client.wait(job)
        yield cluster
