"""Endpoints for working out and trying a database before it is registered."""

from broker.api.discovery import Check, Found, Lead, Plan
from broker.registration import Registration
from broker.server.endpoints import Call, Endpoints
from broker.service import discovery
from probes.discovery.records import Trial

api = Endpoints()


@api.post("/v1/discover", admin=True)
async def discover_database(call: Call, body: Lead) -> Found:
    """Work out the engine at a URL, its indexes and their fields. Nothing is registered."""
    return await discovery.discover(body, call.broker.remotes)


@api.post("/v1/check", admin=True)
async def check_database(call: Call, body: Check) -> Trial:
    """Try a registration: the request, the reply, the hits and what is wrong."""
    return await discovery.check(body, call.broker.remotes)


@api.post("/v1/plan", admin=True)
async def plan_database(call: Call, body: Registration) -> Plan:
    """Validate a registration, and tell what storing it would change and cost. Contacts nobody."""
    return await discovery.plan(body, call.broker)
