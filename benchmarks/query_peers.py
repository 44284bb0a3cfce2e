"""What `benchmarks.query` compares the broker with: Debian's searx, and a bare fan-out."""

import json
import math
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2

from benchmarks.load import family
from tests.support.servers import free_port, wait_until

#: The broker's default deadline, which the others get too.
TIMEOUT_SECONDS = 3.0
SEARX = Path("/usr/share/python3-searx")
#: As in Debian's example configuration.
SEARX_WORKERS = 4
SEARX_IS_MISSING = """searx is not installed, so it is left out. On Debian 12 or Ubuntu:
    apt-get install --no-install-recommends python3-searx uwsgi-core uwsgi-plugin-python3"""


class Contender(NamedTuple):
    pid: int
    #: It answers a search when `q` is added.
    url: str


def has_searx() -> bool:
    return SEARX.is_dir() and bool(shutil.which("uwsgi_python3"))


@contextmanager
def floor(urls: list[str]) -> Iterator[Contender]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.query_floor", port, TIMEOUT_SECONDS, *urls]
    with _started(command, port) as pid:
        yield Contender(pid, f"http://127.0.0.1:{port}/search")


@contextmanager
def searx(urls: list[str], clients: int) -> Iterator[Contender]:
    """Under uWSGI, with a thread for each client. It knows of no engine but these."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "settings.yml")
        settings.write_text(json.dumps(_searx_settings(urls)))
        command = [
            *(shutil.which("uwsgi_python3"), "--module", "searx.webapp", "--need-app"),
            *("--http-socket", f"127.0.0.1:{port}", "--disable-logging", "--master"),
            *("--workers", SEARX_WORKERS, "--threads", math.ceil(clients / SEARX_WORKERS)),
            *("--cache2", "name=searxcache,items=2000,blocks=2000,blocksize=4096,bitmap=1"),
            # This socket serves one request a connection, and does not say so by itself.
            *("--add-header", "Connection:close"),
        ]
        environment = {"SEARX_SETTINGS_PATH": str(settings), "LANG": "C.UTF-8"}
        with _started(command, port, env=environment, cwd=folder) as pid:
            yield Contender(pid, f"http://127.0.0.1:{port}/search?format=json")


def _searx_settings(urls: list[str]) -> dict[str, object]:
    """Whole, and not laid over searx's defaults, since those name public search engines."""
    reply = {"results_query": "results", "url_query": "url", "title_query": "title"}
    engine = {"engine": "json_engine", "enable_http": True, "content_query": "text", **reply}
    return {
        "general": {"debug": False, "instance_name": "peer"},
        "search": {"default_lang": "", "ban_time_on_fail": 5, "max_ban_time_on_fail": 120},
        "server": {"secret_key": secrets.token_hex(), "base_url": False},
        "ui": {f"{part}_path": str(SEARX / part) for part in ("static", "templates")}
        | {"default_theme": "oscar", "default_locale": "en"},
        "outgoing": {"request_timeout": TIMEOUT_SECONDS, "pool_maxsize": 1000},
        "locales": {"en": "English"},
        "doi_resolvers": {"none": "http://127.0.0.1/"},
        "default_doi_resolver": "none",
        "engines": [
            engine | {"name": f"db-{n}", "shortcut": f"d{n}", "search_url": url}
            for n, url in enumerate(urls)
        ],
    }


@contextmanager
def _started(command: list[object], port: int, **options: object) -> Iterator[int]:
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            wait_until(lambda: process.poll() is not None or _answers(port))
            assert process.poll() is None, Path(log.name).read_text()
            yield process.pid
        finally:
            for member in family(process.pid) if process.poll() is None else ():
                member.kill()
            process.wait()


def _answers(port: int) -> bool:
    """uWSGI listens before it has loaded the application, so a connection proves nothing."""
    try:
        httpx2.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, verify=False)
    except httpx2.TransportError:
        return False
    return True
