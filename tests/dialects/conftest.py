import json

import msgspec
import pytest

from probes.dialects import dialect_for
from probes.dialects.base import Reply
from probes.records import Query
from probes.source import Source


@pytest.fixture(scope="session")
def dialect():
    def dialect(kind, url="http://db.example/s?q={query}", **settings):
        return dialect_for(
            msgspec.convert({"name": "db", "kind": kind, "url": url} | settings, Source)
        )

    return dialect


@pytest.fixture(scope="session")
def read():
    """What a dialect makes of a reply, given as bytes, as text or as a JSON value."""

    def read(dialect, body, charset=None, **paging):
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        reply = Reply(body, "http://db.example/find/s?q=word&key=hidden", charset)
        return dialect.parse(reply, Query(("word",), **paging))

    return read
