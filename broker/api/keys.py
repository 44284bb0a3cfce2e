"""API keys."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from probes.source import Name, Short

Scope = Literal["search", "admin"]


class Key(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    scopes: Annotated[tuple[Scope, ...], Meta(min_length=1, max_length=2)] = ("search",)
    #: Names or glob patterns of all that it may see. If absent, it sees the open databases.
    databases: Annotated[tuple[Short, ...], Meta(max_length=1000)] | None = None
    requests_per_second: Annotated[float, Meta(ge=1e-6, le=1e6)] | None = None


class IssuedKey(Struct, frozen=True):
    key: Key
    #: Shown this once: the broker keeps only its hash.
    secret: str


class Keys(Struct, frozen=True):
    keys: list[Key]
