"""A form that starts a job leads to a page that follows it, by `?job=`."""

from contextlib import suppress

from msgspec import Struct

from broker.api.jobs import Job
from broker.errors import NotFoundError
from broker.server.endpoints import Call
from probes.source import Name


class Following(Struct, frozen=True):
    job: Name | None = None


async def followed(call: Call, query: Following) -> Job | None:
    """Call this first: once it says that the job has ended, the page shows what the job did."""
    if query.job and call.caller.admin:
        with suppress(NotFoundError):  # a bookmark outlives its job
            return await call.broker.directory.job(query.job)
    return None
