import os

import pytest

from tests.support.servers import PostgresServer, RedisServer


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With --no-skips, a test that lacks its server fails."""
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which --no-skips forbids: {report.longrepr[-1]}"
    return report


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the tests that would skip")


def pytest_configure():
    for name in ("ADMIN_TOKEN", "CONFIG", "DATA", "DATABASE_URL", "KEY", "REDIS_URL", "URL"):
        os.environ.pop(f"TOPICBROKER_{name}", None)  # never touch the developer's own broker


@pytest.fixture
def redis_server():
    server = RedisServer()
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    server = PostgresServer()
    server.start()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def sql_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.sqlite'}"
    return request.getfixturevalue("postgres_server").new_database()
