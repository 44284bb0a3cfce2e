"""Connections and transactions, the same on SQLite and PostgreSQL.

The store's modules are plain functions that take a connection. `Store` runs them in a transaction.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url, select

from broker.errors import InvalidInputError, UnavailableError
from broker.store.tables import deployment

P = ParamSpec("P")
T = TypeVar("T")

LOCK_WAIT_SECONDS = 30
CONNECT_SECONDS = 3
READERS = 4


class Store:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._readers = ThreadPoolExecutor(READERS, "sql-read")
        # Writers take turns anyway, and would only spin on SQLite's lock in more threads.
        self._writer = ThreadPoolExecutor(1, "sql-write")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one state throughout."""
        with _outages(), self.engine.connect() as sql:
            if self.engine.name == "sqlite":
                sql.exec_driver_sql("BEGIN")
            else:
                sql.execution_options(isolation_level="REPEATABLE READ")
            yield sql

    @contextmanager
    def writing(self, schema: bool = False) -> Iterator[Connection]:
        """A transaction that no other writer overlaps. With `schema`, tables need not exist yet."""
        with _outages(), self.engine.begin() as sql:
            if self.engine.name == "sqlite":
                sql.exec_driver_sql("BEGIN IMMEDIATE")
            elif schema:
                sql.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('topicbroker'))")
            else:
                sql.execute(select(deployment.c.id).with_for_update())
            yield sql

    async def read(
        self, step: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self.reading() as sql:
                return step(sql, *args, **kwargs)

        return await asyncio.wrap_future(self._readers.submit(run))

    async def write(
        self, step: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self.writing() as sql:
                return step(sql, *args, **kwargs)

        return await asyncio.wrap_future(self._writer.submit(run))

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)
        self.engine.dispose()


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError(
            f"the SQL store failed ({cause}), so nothing was changed. Try again when it is back."
        ) from error


def _engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except exc.ArgumentError:
        raise InvalidInputError(
            "database_url is no URL. Write postgresql://USER@HOST/NAME."
        ) from None
    if url.get_backend_name() == "sqlite":
        options = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
        engine = create_engine(url, connect_args=options, hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInputError("database_url must begin with postgresql:// or sqlite:///.")
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={
                "connect_timeout": CONNECT_SECONDS,
                "tcp_user_timeout": LOCK_WAIT_SECONDS * 1000,
            },
            hide_parameters=True,
            pool_pre_ping=True,
        )
    except ImportError:
        raise InvalidInputError(
            "PostgreSQL needs its driver. Install topicbroker with the `postgres` extra."
        ) from None


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
