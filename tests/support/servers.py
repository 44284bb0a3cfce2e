"""Real Redis and PostgreSQL servers on private ports, which a test may stop, hang and restart."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class RedisServer:
    def __init__(self):
        self.program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not self.program:
            pytest.skip("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([self.program, *flags], stdout=subprocess.DEVNULL)
        wait_until(lambda: listens(self.port))

    def hang(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.kill()
        self.process.wait()


class PostgresServer:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else shutil.which("initdb")
        if not initdb:
            pytest.skip("PostgreSQL's initdb is not installed")
        self.programs, self.port, self.databases = Path(initdb).resolve().parent, free_port(), 0
        self.folder = tempfile.mkdtemp(prefix="topicbroker-postgres-")
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        flags = ["-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        assert self._run("initdb", "-D", self.folder, *flags).wait() == 0

    def start(self):
        flags = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.process = self._run("postgres", "-D", self.folder, *flags)
        wait_until(lambda: self._client("pg_isready") == 0)

    def new_database(self):
        """The URL of an empty database."""
        self.databases += 1
        assert self._client("createdb", f"test{self.databases}") == 0
        return f"postgresql://test@127.0.0.1:{self.port}/test{self.databases}"

    @contextmanager
    def hung(self):
        """Its connections stay open, and the kernel goes on acknowledging what they are sent."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        processes = server.children()
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in (*processes, server):
                process.resume()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _client(self, program, *arguments):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "test"]
        return self._run(program, *address, *arguments).wait()

    def _run(self, program, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self.programs / program, *arguments]
        return subprocess.Popen(command, user=self.user, cwd=self.folder, **quiet)
