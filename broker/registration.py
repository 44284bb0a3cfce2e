"""A database as the admin registers it: how to reach it, and how the broker should treat it."""

from typing import Annotated

from msgspec import Meta

from probes.source import Short, Source

CategoryNames = Annotated[tuple[Short, ...], Meta(max_length=1000)]


class Registration(Source, frozen=True, kw_only=True):
    #: Multiplies the database's routing score.
    weight: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    always_ask: bool = False
    #: Whether every reader may see it. Unless this says otherwise, credentials restrict it.
    open: bool | None = None
    #: Categories, by id or path, that it always has or never has, whatever its sample says.
    pinned: CategoryNames = ()
    excluded: CategoryNames = ()

    @property
    def restricted(self) -> bool:
        return self.has_credentials if self.open is None else not self.open
