"""Schemathesis, on a broker that can reach nothing but the test's engines."""

import logging
import subprocess
import sys
from pathlib import Path

import pytest

from broker.errors import InvalidInputError
from tests.fuzz.effort import EFFORT
from tests.support.brokers import TOKEN, subject_engines
from tests.support.hosted import hosted_broker, hosted_engines


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with (
        hosted_engines(subject_engines("astronomy", "cooking", "law")) as engines,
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


@pytest.mark.timeout(300 * EFFORT)
def test_every_reply_is_as_the_document_says(broker, tmp_path, caplog):
    depth = ["--seed=1", "--phases=fuzzing"] if EFFORT == 1 else []
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "--no-color"),
            f"--config-file={Path(__file__).with_name('schemathesis.toml')}",
            *("run", f"{broker.url}/openapi.json", f"--header=Authorization: Bearer {TOKEN}"),
            *(f"--max-examples={6 * EFFORT}", *depth),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    # A job fails after its request has been answered.
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
