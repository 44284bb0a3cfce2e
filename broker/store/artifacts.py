"""The large records of which there is one each, and the admin's names for categories."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from broker.store.deployment import new_id
from broker.store.tables import artifacts, renamings


class Artifact(StrEnum):
    TAXONOMY = "taxonomy"
    #: An upload. It becomes the taxonomy once a snapshot has been built with it.
    NEXT_TAXONOMY = "next taxonomy"
    MODEL = "model"
    SNAPSHOT = "snapshot"
    CATEGORIES = "categories"


class Stored(NamedTuple):
    id: str
    value: bytes


def get(sql: Connection, name: Artifact) -> Stored | None:
    query = select(artifacts.c.id, artifacts.c.value).where(artifacts.c.name == name.value)
    row = sql.execute(query).first()
    return Stored(*row) if row else None


def published(sql: Connection, name: Artifact) -> bytes:
    """A part of the snapshot, when one is known to exist."""
    part = get(sql, name)
    assert part, "a snapshot's version, its model and its parts are stored together"
    return part.value


def id_of(sql: Connection, name: Artifact) -> str | None:
    id: str | None = sql.scalar(select(artifacts.c.id).where(artifacts.c.name == name.value))
    return id


def put(sql: Connection, name: Artifact, value: bytes, id: str | None = None) -> None:
    remove(sql, name)
    sql.execute(insert(artifacts), {"name": name.value, "id": id or new_id(), "value": value})


def remove(sql: Connection, name: Artifact, id: str | None = None) -> bool:
    """Given an id, remove it only if it has not been replaced since."""
    removal = delete(artifacts).where(artifacts.c.name == name.value)
    return bool(sql.execute(removal.where(artifacts.c.id == id) if id else removal).rowcount)


def labels(sql: Connection) -> dict[str, str]:
    return {row.category: row.label for row in sql.execute(select(renamings))}


def rename(sql: Connection, category: str, label: str) -> None:
    sql.execute(delete(renamings).where(renamings.c.category == category))
    sql.execute(insert(renamings), {"category": category, "label": label})
