"""API keys, of which only the hash is kept."""

import msgspec
from sqlalchemy import Connection, delete, insert, select

from broker.api.keys import Key
from broker.errors import ConflictError, NotFoundError
from broker.store import deployment
from broker.store.tables import keys


def add(sql: Connection, key: Key, hash: str) -> None:
    if sql.scalar(select(keys.c.name).where(keys.c.name == key.name)):
        raise ConflictError(f"key '{key.name}' exists already. Revoke it, or pick another name.")
    sql.execute(insert(keys), {"name": key.name, "hash": hash, "key": msgspec.json.encode(key)})
    deployment.advance(sql)


def remove(sql: Connection, name: str) -> None:
    if not sql.execute(delete(keys).where(keys.c.name == name)).rowcount:
        raise NotFoundError(f"there is no key '{name}'. `topicbroker keys list` shows them all.")
    deployment.advance(sql)


def by_hash(sql: Connection) -> dict[str, Key]:
    rows = sql.execute(select(keys).order_by(keys.c.name))
    return {row.hash: msgspec.json.decode(row.key, type=Key) for row in rows}
