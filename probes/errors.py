"""Why a database gave no usable answer."""

from typing import ClassVar


class RemoteError(Exception):
    """The message names the cause and the way out, and holds no secret."""

    #: The word that a search reply gives as the database's outcome.
    status: ClassVar[str] = "error"
    #: The status of the reply, if that is what failed.
    http_status: int | None = None


class UnreachableError(RemoteError):
    status = "unreachable"


class DeadlineError(RemoteError):
    status = "timeout"


class ThrottledError(RemoteError):
    status = "throttled"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class SuspendedError(RemoteError):
    status = "suspended"


class UnauthorizedError(RemoteError):
    status = "unauthorized"


class RejectedQueryError(RemoteError):
    """The database refused this one query, which says nothing about its health."""

    status = "rejected"


class MalformedReplyError(RemoteError):
    status = "malformed"


class OversizedReplyError(RemoteError):
    status = "too_large"


class MisconfiguredError(RemoteError):
    """The registration cannot work as it stands."""

    status = "misconfigured"


class EmptyDatabaseError(RemoteError):
    status = "empty"
