"""How the server is, and what went wrong with a request."""

from msgspec import Struct


class Liveness(Struct, frozen=True):
    status: str = "alive"


class Readiness(Struct, frozen=True):
    """A server that has its snapshot can search, whatever SQL and Redis are doing."""

    sql: bool
    #: None if no Redis is set.
    redis: bool | None
    status: str = "ready"


class Problem(Struct, frozen=True):
    """An error, in the form of RFC 9457."""

    title: str
    status: int
    detail: str
    type: str = "about:blank"
