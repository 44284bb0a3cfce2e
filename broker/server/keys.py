"""Endpoints for API keys."""

from broker.api.keys import IssuedKey, Key, Keys
from broker.server.endpoints import Call, Endpoints
from probes.source import Name

api = Endpoints()


@api.post("/v1/keys", admin=True, status=201)
async def issue_key(call: Call, body: Key) -> IssuedKey:
    """Make a key. Its secret is shown in this reply only."""
    call.noted["key"] = body.name
    return await call.broker.access.issue(body)


@api.get("/v1/keys", admin=True)
async def list_keys(call: Call) -> Keys:
    """List the keys, without their secrets."""
    return await call.broker.access.issued()


@api.delete("/v1/keys/{name}", admin=True, status=204)
async def revoke_key(call: Call, name: Name) -> None:
    """Revoke a key."""
    await call.broker.access.revoke(name)
