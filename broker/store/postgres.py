"""Connections to PostgreSQL that give up on a server which has stopped answering.

No setting does that: the kernel of a hung server still acknowledges packets and keep-alives.
"""

import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Engine, create_engine, event

T = TypeVar("T")

#: The URL may override these. The last two notice a machine that is gone.
OPTIONS = {"connect_timeout": 3, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
#: A statement may take longer than this, as long as the server answers a new connection.
SILENCE_SECONDS = 5.0


def engine_for(url: URL) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_pre_ping=True
    )

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> _Connection:
        connect_again = partial(_Connection.connect, *arguments, **OPTIONS | options)
        connection = connect_again()
        connection.another = connect_again
        return connection

    return engine


class _Connection(psycopg.Connection[Any]):
    another: Callable[[], "_Connection"]

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange ten times a second, whether or not anything has arrived."""
        ready, checked = None, time.monotonic()
        while True:
            try:
                ready = yield exchange.send(ready)
            except StopIteration as end:
                result: T = end.value
                return result
            if not ready and time.monotonic() - checked > SILENCE_SECONDS:
                self._check_server()
                checked = time.monotonic()

    def _check_server(self) -> None:
        try:
            self.another().close()
        except ConnectionTimeout:
            self.pgconn.finish()
            raise
        except psycopg.OperationalError:
            pass  # a refusal is an answer too
