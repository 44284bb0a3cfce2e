"""Work that goes on after the reply."""

from typing import Literal

from msgspec import Struct

JobStatus = Literal["queued", "running", "done", "failed"]


class Job(Struct, frozen=True):
    id: str
    kind: str
    status: JobStatus
    #: From 0 to 1.
    progress: float = 0.0
    error: str | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("done", "failed")


class Accepted(Struct, frozen=True):
    """The change is stored. When its job is done, queries see all of its effects."""

    job: Job
