"""Endpoints for a load balancer or an orchestrator."""

import asyncio

from broker.api.status import Liveness, Readiness
from broker.errors import UnavailableError
from broker.server.endpoints import Call, Endpoints
from broker.store import deployment

api = Endpoints()

LONGEST_LAG_SECONDS = 60


@api.get("/healthz", public=True)
async def alive(call: Call) -> Liveness:
    """Answers as long as the process runs."""
    return Liveness()


@api.get("/readyz", public=True)
async def ready(call: Call) -> Readiness:
    """Answers 200 while this server should be sent searches."""
    broker = call.broker
    if broker.states.seconds_behind > LONGEST_LAG_SECONDS:
        raise UnavailableError("this server cannot load the latest change. Its log says why.")
    try:
        await asyncio.wait_for(broker.store.read(deployment.current), 1)
        sql = True
    except (UnavailableError, TimeoutError):
        sql = False
    return Readiness(sql, await broker.cache.is_up())
