import json
import resource
from contextlib import closing

import httpx2
import psutil
import pytest
from redis import Redis

from broker.api.keys import Key
from broker.client import Client
from broker.errors import UnavailableError
from broker.store import artifacts, tables
from broker.store.artifacts import Artifact
from broker.store.sql import Store
from tests.support.brokers import TOKEN, BrokerProcess
from tests.support.servers import wait_until


def test_acknowledged_registration_survives_kill_and_finishes_after_restart(tmp_path, databases):
    with BrokerProcess(tmp_path) as server:
        job = server.client.add(databases.served.registration("law"))
        server.kill()

        server.start().client.wait(job)

        assert server.client.search("verdict").hits


def test_compute_processes_end_with_a_killed_server(tmp_path, databases):
    with BrokerProcess(tmp_path) as server:
        server.client.wait(server.client.add(databases.served.registration("law")))
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert children

    wait_until(lambda: all(map(has_ended, children)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_disk_that_takes_no_more_fails_the_change_and_keeps_the_rest(tmp_path, databases):
    with BrokerProcess(tmp_path) as server:
        client, pid = server.client, server.process.pid
        client.wait(client.add(databases.served.registration("law")))
        unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)

        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
        with pytest.raises(UnavailableError, match="SQL store"):
            client.add(databases.served.registration("cooking"))
        assert client.search("verdict").hits
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)

        assert [database.name for database in client.databases()] == ["law"]
        client.wait(client.add(databases.served.registration("cooking")))


def test_categories_are_read_from_redis(tmp_path, databases, redis_server):
    with (
        BrokerProcess(tmp_path, redis_url=redis_server.url) as server,
        Redis.from_url(redis_server.url) as redis,
    ):
        server.client.wait(server.client.add(databases.served.registration("law")))
        [key] = wait_until(lambda: redis.keys("*:categories"))
        server.kill()
        [(version, cached)] = redis.hgetall(key).items()
        categories = json.loads(cached)
        categories["law"]["major"][0]["share"] = 0.125
        redis.hset(key, version, json.dumps(categories))

        assert server.start().client.database("law").categories[0].share == 0.125


def test_workers_share_a_port_sum_their_metrics_and_are_replaced(tmp_path, databases):
    def listeners():
        children = psutil.Process(server.process.pid).children()
        return [
            c
            for c in children
            if not has_ended(c) and any(n.status == "LISTEN" for n in c.net_connections())
        ]

    with BrokerProcess(tmp_path, "serve", "--workers", "2") as server:
        wait_until(lambda: len(listeners()) == 2)
        server.client.wait(server.client.add(databases.served.registration("law")))
        for _ in range(20):  # a new connection each, which the kernel gives to either process
            assert Client(server.url).database("law").status == "ready"
        counted = 'count{endpoint="/v1/databases/{name}",method="GET",status="200"} 20.0'
        assert counted in server.client.send("GET", "/metrics").decode()

        victim = listeners()[0]
        victim.kill()
        wait_until(lambda: len(listeners()) == 2 and victim not in listeners())

        children = listeners()
        server.process.terminate()
        assert server.process.wait() == 0
        assert all(map(has_ended, children))


def test_backup_moves_everything_to_either_engine(tmp_path, databases, sql_url):
    backup = tmp_path / "backup"
    with BrokerProcess(tmp_path) as old:
        old.client.wait(old.client.add(databases.served.registration("law", weight=2)))
        old.client.wait(old.client.rename(old.client.database("law").categories[0].id, "Mine"))
        secret = old.client.issue_key(Key("reader")).secret
        before = old.client.databases(), old.client.taxonomy(), old.client.route("verdict")
        assert old.run("backup", backup).returncode == 0
        assert "in use" in old.run("restore", backup).stderr
    assert backup.stat().st_mode & 0o077 == 0

    new = BrokerProcess(tmp_path, database_url=sql_url)
    assert "not a backup" in new.run("restore", old.log).stderr
    assert new.run("restore", backup).returncode == 0

    assert rows(sql_url) == rows(f"sqlite:///{backup}")
    with new:
        assert (
            new.client.databases(),
            new.client.taxonomy(),
            new.client.route("verdict"),
        ) == before
        assert Client(new.url, secret).search("verdict").hits


def rows(url):
    kept = [table for table in tables.metadata.sorted_tables if table is not tables.deployment]
    with closing(Store(url)) as store, store.reading() as sql:
        assert artifacts.get(sql, Artifact.SNAPSHOT)
        return {table.name: set(map(tuple, sql.execute(table.select()))) for table in kept}


def test_json_log_lines_carry_the_id_of_their_request(tmp_path):
    with BrokerProcess(tmp_path, log_format="json") as server:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        reply = httpx2.post(f"{server.url}/v1/keys", json={"name": "new"}, headers=headers)
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]

    [line] = [line for line in lines if line.get("request") == reply.headers["X-Request-Id"]]
    assert (line["message"], line["key"], line["status"]) == ("POST /v1/keys", "new", 201)
    assert reply.json()["secret"] not in server.log.read_text()


def test_workers_with_a_wrong_setting_are_not_started_again_and_again(tmp_path):
    ended = BrokerProcess(tmp_path, language="elvish").run("serve", "--workers", "2")

    assert ended.returncode == 1
    assert "no stemmer for 'elvish'" in ended.stderr
    assert "Traceback" not in ended.stderr
