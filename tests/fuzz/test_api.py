"""Schemathesis, on a broker that can reach nothing but the test's engines."""

import logging
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.effort import EFFORT
from tests.support.brokers import TOKEN


@pytest.mark.timeout(300 * EFFORT)
def test_every_reply_is_as_the_document_says(broker, tmp_path, caplog):
    catalog = b"id,title,category\n1,comet orbit,sky\n2,garlic sauce,food\n"
    broker.admin.wait(broker.admin.import_catalog("astronomy", catalog, "text/csv"))
    depth = ["--seed=1", "--phases=fuzzing"] if EFFORT == 1 else []
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "--no-color"),
            f"--config-file={Path(__file__).with_name('schemathesis.toml')}",
            *("run", f"{broker.url}/openapi.json", f"--header=Authorization: Bearer {TOKEN}"),
            *(f"--max-examples={4 * EFFORT}", *depth),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    # A job fails after its request has been answered.
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
