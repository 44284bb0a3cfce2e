"""Each limit of docs/access.md, tried on a server that has little memory and CPU time to spare."""

import gzip
import resource
import socket
from itertools import repeat

import httpx2
import psutil
import pytest

from broker.api.keys import Key
from tests.support.brokers import TOKEN, BrokerProcess

pytestmark = [
    pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit"),
    pytest.mark.xdist_group("limits"),
]

MB = 2**20
SPARE_MEMORY = 512 * MB
SPARE_CPU_SECONDS = 30
ADMIN = {"Authorization": f"Bearer {TOKEN}"}
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, databases):
    with BrokerProcess(tmp_path_factory.mktemp("limits")) as server:
        server.client.wait(server.client.add(databases.served.registration("law")))
        process = psutil.Process(server.process.pid)
        memory = process.memory_info().data + SPARE_MEMORY
        seconds = round(sum(process.cpu_times()[:2])) + SPARE_CPU_SECONDS
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (memory, memory))
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, seconds))
        yield server


@pytest.fixture
def send(server):
    """Gives a request's status. Afterwards the server must be as it was."""

    def send(method, path, content=None, headers=ADMIN):
        url = server.url + path
        return httpx2.request(method, url, content=content, headers=headers, timeout=60).status_code

    yield send
    assert server.client.search("verdict").hits
    assert [database.name for database in server.client.databases()] == ["law"]
    assert "Traceback" not in server.log.read_text()


def spaces(megabytes):
    """Sent in chunks, so that no header gives the length away."""
    return repeat(b" " * MB, megabytes)


def bomb(megabytes):
    """A thousandth of that size, until it is decompressed."""
    return gzip.compress(b" " * 16 * MB) * (megabytes // 16)


@pytest.mark.parametrize(
    ("method", "path", "over"),
    [
        ("POST", "/v1/databases", 2),
        ("POST", "/mcp", 2),
        ("PUT", "/v1/taxonomy", 257),
        ("PUT", "/v1/catalogs/shop", 257),
    ],
)
def test_body_over_the_limit_is_refused_however_it_is_sent(send, method, path, over):
    assert send(method, path, spaces(over)) == 413
    assert send(method, path, bomb(4096), ADMIN | GZIP) == 413


def test_compressed_body_is_read_and_a_damaged_one_refused(send):
    whole = gzip.compress(b'{"name": "packed"}')
    for damaged in (whole[:-9], whole[:12] + b"\xff" * 20, b"{}"):
        assert send("POST", "/v1/keys", damaged, ADMIN | GZIP) == 400
    assert send("POST", "/v1/keys", whole, ADMIN | {"Content-Encoding": "br"}) == 400
    assert send("POST", "/v1/keys", whole, ADMIN | GZIP) == 201


def test_bodies_of_strangers_are_not_decompressed(send):
    for _ in range(10):
        assert send("PUT", "/v1/taxonomy", bomb(4096), GZIP) == 401


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/v1/databases"), ("PATCH", "/v1/databases/law"), ("POST", "/mcp")],
)
@pytest.mark.parametrize("depth", [400, 900, 50_000])
def test_deep_nesting_is_refused(send, method, path, depth):
    assert send(method, path, b'{"fields":' * depth + b"1" + b"}" * depth) == 400


def test_longest_query_is_answered_and_a_longer_one_refused(send):
    assert send("GET", "/v1/search?q=" + "𠀀" * 4096) == 200
    assert send("GET", "/v1/search?q=" + "a" * 4097) == 400


def test_endless_request_line_is_refused(server, send):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(b"GET /v1/search?q=" + b"a" * 129 * 1024)
        assert b" 400 " in connection.recv(100)


def test_requests_over_a_key_s_rate_are_refused(server, send):
    secret = server.client.issue_key(Key("slow", requests_per_second=0.001)).secret
    with httpx2.Client(headers={"Authorization": f"Bearer {secret}"}) as http:
        statuses = [http.get(f"{server.url}/v1/route?q=verdict").status_code for _ in range(200)]
    assert statuses == [200] + [429] * 199
