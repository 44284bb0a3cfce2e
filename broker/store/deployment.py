"""The row that says which deployment this is and how far it has changed."""

from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, select, update

from broker.store.tables import deployment


class Deployment(NamedTuple):
    id: str
    #: Signs what the servers hand out and must later trust, such as a sign-in.
    secret: str
    revision: int
    snapshot_version: int


def new_id() -> str:
    return uuid4().hex


def current(sql: Connection) -> Deployment:
    return Deployment(*sql.execute(select(deployment)).one())


def advance(sql: Connection, snapshot: bool = False) -> None:
    """Make every server load what this transaction changes."""
    sql.execute(
        update(deployment).values(
            revision=deployment.c.revision + 1,
            snapshot_version=deployment.c.snapshot_version + int(snapshot),
        )
    )
