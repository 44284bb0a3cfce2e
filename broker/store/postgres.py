"""Connections to PostgreSQL that give up on a server which has stopped answering.

No setting does that: the kernel of a hung server still acknowledges packets and keep-alives.
"""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

T = TypeVar("T")

CONNECT_SECONDS = 3
SILENCE_SECONDS = 10.0


def engine_for(url: URL) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_pre_ping=True
    )

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> _Connection:
        return _Connection.connect(*arguments, **{"connect_timeout": CONNECT_SECONDS} | options)

    return engine


class _Connection(psycopg.Connection[Any]):
    #: Whether it waits for as long as a statement takes.
    is_patient = False

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(gen if self.is_patient else self._while_heard(gen), *args, **kwargs)

    def _while_heard(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange ten times a second, saying what the socket is ready for."""
        ready, heard = None, time.monotonic()
        while time.monotonic() - heard < SILENCE_SECONDS:
            try:
                ready = yield exchange.send(ready)
            except StopIteration as end:
                result: T = end.value
                return result
            if ready:
                heard = time.monotonic()
        self.pgconn.finish()
        raise psycopg.OperationalError(f"no answer for {SILENCE_SECONDS:g} s")
