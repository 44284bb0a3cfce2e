"""Real search engines on loopback. `.ci/install-engines` installs them.

Each engine's `serve(name, documents)` loads a collection and gives the URL a user would paste.
"""

import base64
import hashlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing, suppress
from html import escape
from pathlib import Path

from tests.support.servers import free_port

INSTALLED = Path(os.environ.get("TEST_ENGINES_DIR", "/var/tmp/topicbroker-engines"))
CONDA = INSTALLED / "conda"
SETTINGS = Path(__file__).parent / "engine_settings"
USER, PASSWORD = "reader", "correct-horse-0123456789"
# A quick start matters more here than peak speed.
JAVA_OPTIONS = "-Xms256m -Xmx256m -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
PATIENCE = 240

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(url, body=None, method=None, headers=()):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", **dict(headers)}
    with _direct.open(urllib.request.Request(url, data, headers, method=method), timeout=60) as r:
        return r.read()


def row(document):
    """A document under field names that the broker has to work out."""
    return {
        "id": document.id,
        "headline": document.title,
        "story": document.text,
        "permalink": document.url,
        "section": document.category,
        "published": "2020-01-02",
    }


class RealEngine:
    program: Path

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="topicbroker-engine-"))
        self.folder.chmod(0o755)
        self._processes = []

    def start(self):
        """Begin to start whatever all collections share, without waiting for it."""

    def stop(self):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.folder)

    def _spawn(self, *command, env=(), cwd=None, refuses_root=False):
        user = {}
        if refuses_root and os.geteuid() == 0:
            subprocess.run(["chown", "-R", "nobody", self.folder], check=True)
            user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=cwd or self.folder,
                env=os.environ | {name: str(value) for name, value in dict(env).items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **user,
            )
        self._processes.append(process)

    def _run(self, *command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    def _await(self, url, holds=b"", headers=()):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self._processes[-1].poll() is None:
            with suppress(OSError):
                if holds in call(url, headers=headers):
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{url} did not come up:\n{(self.folder / 'log').read_text()[-3000:]}")


class OpenSearch(RealEngine):
    program = CONDA / "libexec/opensearch/bin/opensearch"

    def start(self):
        port, config = free_port(), self.folder / "config"
        self.origin = f"http://127.0.0.1:{port}"
        shutil.copytree(self.program.parents[1] / "config", config)
        options = config / "jvm.options"  # its log of collections goes in the installation
        options.write_text("".join(line for line in options.open() if "-Xlog:gc" not in line))
        self._spawn(
            self.program,
            "-Enetwork.host=127.0.0.1",
            f"-Ehttp.port={port}",
            f"-Etransport.port={free_port()}",
            "-Ediscovery.type=single-node",
            f"-Epath.data={self.folder}/data",
            f"-Epath.logs={self.folder}/logs",
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
            env={
                "OPENSEARCH_JAVA_HOME": CONDA / "lib/jvm",
                "OPENSEARCH_PATH_CONF": config,
                "OPENSEARCH_TMPDIR": self.folder,
                "OPENSEARCH_JAVA_OPTS": JAVA_OPTIONS,
            },
            refuses_root=True,
        )

    def serve(self, name, documents):
        self._await(f"{self.origin}/_cluster/health?wait_for_status=yellow")
        url = f"{self.origin}/{name}"
        call(url, {}, "PUT")
        lines = [part for d in documents for part in ({"index": {"_id": d.id}}, row(d))]
        if lines:
            bulk = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
            assert not json.loads(call(f"{url}/_bulk?refresh=true", bulk))["errors"]
        return url


class Solr(RealEngine):
    """It lets strangers in, but refuses a wrong password."""

    program = CONDA / "libexec/apache-solr/bin/solr"

    def start(self):
        port, salt = free_port(), b"salt"
        self.origin = f"http://127.0.0.1:{port}"
        digest = hashlib.sha256(hashlib.sha256(salt + PASSWORD.encode()).digest()).digest()
        stored = b" ".join(map(base64.b64encode, (digest, salt))).decode()
        plugin = {"class": "solr.BasicAuthPlugin", "blockUnknown": False}
        security = {"authentication": plugin | {"credentials": {USER: stored}}}
        (self.folder / "security.json").write_text(json.dumps(security))
        self._spawn(
            *(self.program, "start", "-f", "--user-managed", "-p", str(port)),
            *("--solr-home", self.folder),
            env={
                "SOLR_JAVA_HOME": CONDA / "lib/jvm",
                "SOLR_JAVA_MEM": JAVA_OPTIONS,
                "SOLR_HOST_BIND": "127.0.0.1",
                "SOLR_LOGS_DIR": self.folder / "logs",
                "SOLR_PID_DIR": self.folder,
                "STOP_PORT": free_port(),
            },
            refuses_root=True,
        )

    def serve(self, name, documents):
        self._await(f"{self.origin}/solr/admin/cores")
        defaults = self.program.parents[1] / "server/solr/configsets/_default"
        shutil.copytree(defaults, self.folder / name)
        self._run("chown", "-R", self.folder.owner(), self.folder / name)
        call(f"{self.origin}/solr/admin/cores?action=CREATE&name={name}")
        suffixes = {"id": "", "headline": "_txt_en", "story": "_txt_en"}
        rows = [{k + suffixes.get(k, "_s"): v for k, v in row(d).items()} for d in documents]
        call(f"{self.origin}/solr/{name}/update?commit=true", rows)
        return f"{self.origin}/solr/{name}"


class Meilisearch(RealEngine):
    program = CONDA / "bin/meilisearch"

    def serve(self, name, documents, key=None):
        address = f"127.0.0.1:{free_port()}"
        guard = ("--master-key", key) if key else ()
        self._spawn(
            self.program, "--no-analytics", "--http-addr", address, "--db-path", name, *guard
        )
        self._await(f"http://{address}/health")
        url, headers = f"http://{address}/indexes/{name}", {"Authorization": f"Bearer {key}"}
        rows = [row(document) for document in documents]
        task = json.loads(call(f"{url}/documents?primaryKey=id", rows, headers=headers))
        self._await(f"http://{address}/tasks/{task['taskUid']}", b"succeeded", headers)
        return url


class Zebra(RealEngine):
    program = Path("/usr/bin/zebrasrv")

    def serve(self, name, documents):
        home, port = self.folder / name, free_port()
        shutil.copytree(SETTINGS / "zebra", home)
        [modules] = Path("/usr/lib").glob("*/idzebra-2.0/modules")
        _fill(home / "zebra.cfg", modules=modules)
        _fill(home / "server.xml", port=port)
        records = "".join(
            f"<dc><identifier>{escape(d.id)}</identifier><identifier>{escape(d.url)}</identifier>"
            f"<title>{escape(d.title)}</title><description>{escape(d.text)}</description>"
            f"<subject>{escape(d.category or '')}</subject></dc>"
            for d in documents
        )
        (home / "records.xml").write_text(
            f'<records xmlns="http://purl.org/dc/elements/1.1/">{records}</records>'
        )
        work = ("update", "records.xml") if documents else ("create", name)
        self._run("zebraidx", "-d", name, *work, cwd=home)
        self._spawn(self.program, "-f", "server.xml", cwd=home)
        self._await(f"http://127.0.0.1:{port}/{name}")
        return f"http://127.0.0.1:{port}/{name}"


class Omega(RealEngine):
    """Its URL is that of a home page which links to an OpenSearch description."""

    program = Path("/usr/lib/cgi-bin/omega/omega")

    def serve(self, name, documents):
        home, port = self.folder / name, free_port()
        shutil.copytree(SETTINGS / "omega", home)
        _fill(home / "omega.conf", home=home)
        _fill(home / "description.xml", port=port, name=name)
        (home / "cgi-bin").mkdir()
        shutil.copy(self.program, home / "cgi-bin")
        records = "".join(
            f"url=/{d.id}\ntitle={' '.join(d.title.split())}\ntext={' '.join(d.text.split())}\n\n"
            for d in documents
        )
        self._run("scriptindex", "default", "fields.script", input=records, cwd=home)
        self._spawn(
            *(sys.executable, "-m", "http.server", "--cgi", "-b", "127.0.0.1", str(port)),
            env={"OMEGA_CONFIG_FILE": home / "omega.conf"},
            cwd=home,
        )
        self._await(f"http://127.0.0.1:{port}/")
        return f"http://127.0.0.1:{port}/"


class MediaWiki(RealEngine):
    program = Path("/usr/share/mediawiki/api.php")

    def serve(self, name, documents, settings=""):
        home, address, code = self.folder / name, f"127.0.0.1:{free_port()}", self.program.parent
        home.mkdir()
        self._run(
            *("php", code / "maintenance/install.php", "--dbtype", "sqlite", "--dbpath", home),
            *("--confpath", home, "--server", f"http://{address}", "--scriptpath", ""),
            *("--pass", PASSWORD, name, "Admin"),
        )
        config = home / "LocalSettings.php"
        config.write_text(f"{config.read_text()}\n$wgJobRunRate = 0;\n{settings}")
        pages = "".join(
            f"<page><title>{escape(d.title)}</title><ns>0</ns><revision><text>{escape(d.text)}\n"
            f"[[Category:{d.category}]]</text></revision></page>"
            for d in documents
        )
        for script in ("importDump.php", "rebuildtextindex.php", "initSiteStats.php --update"):
            self._run(
                *f"php {code}/maintenance/{script} --conf {config}".split(),
                input=f"<mediawiki>{pages}</mediawiki>",
            )
        options = ("-d", "opcache.enable_cli=1", "-S", address, "-t", code)
        self._spawn("php", *options, env={"MW_CONFIG_FILE": config})
        self._await(f"http://{address}/api.php?format=json&action=query")
        return f"http://{address}/"


class Datasette(RealEngine):
    program = INSTALLED / "datasette/bin/datasette"

    def serve(self, name, documents, options=()):
        path, port = self.folder / f"{name}.db", free_port()
        with closing(sqlite3.connect(path)) as sql, sql:
            sql.executescript("""
                create table stories (id text primary key, headline, story, section, published);
                create virtual table stories_fts
                    using fts5(headline, story, tokenize=porter, content=[stories]);
            """)
            insert = "insert into stories values (:id, :headline, :story, :section, :published)"
            sql.executemany(insert, map(row, documents))
            sql.execute("insert into stories_fts(stories_fts) values ('rebuild')")
        self._spawn(self.program, "serve", path, "-h", "127.0.0.1", "-p", str(port), *options)
        self._await(f"http://127.0.0.1:{port}/-/versions.json")
        return f"http://127.0.0.1:{port}/{name}/stories"


ENGINES = (OpenSearch, Solr, Meilisearch, Zebra, Omega, MediaWiki, Datasette)


def _fill(path, **values):
    text = path.read_text()
    for name, value in values.items():
        text = text.replace(f"@{name}@", str(value))
    path.write_text(text)
