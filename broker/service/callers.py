"""Who is asking, and what they may see."""

from fnmatch import fnmatchcase

from msgspec import Struct

from broker.api.keys import Key
from broker.registration import Registration


class Caller(Struct, frozen=True):
    name: str
    admin: bool = False
    #: Patterns of the databases that it may see. None stands for the open ones.
    databases: tuple[str, ...] | None = None
    requests_per_second: float | None = None

    @classmethod
    def holding(cls, key: Key) -> "Caller":
        return cls(f"key:{key.name}", "admin" in key.scopes, key.databases, key.requests_per_second)

    def may_see(self, database: Registration) -> bool:
        if self.admin:
            return True
        if self.databases is None:
            return not database.restricted
        return any(fnmatchcase(database.name, pattern) for pattern in self.databases)


ADMIN = Caller("admin", admin=True)
ANONYMOUS = Caller("anonymous")
