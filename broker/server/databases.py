"""Endpoints for databases and their jobs."""

from typing import Any

from broker.api.databases import (
    Database,
    DatabaseListing,
    Databases,
    Explanation,
    Pin,
    Reclassification,
)
from broker.api.jobs import Accepted, Job
from broker.registration import Registration
from broker.server.endpoints import Call, Endpoints
from probes.source import Name, Short

api = Endpoints()


@api.post("/v1/databases", admin=True, status=202)
async def add_database(call: Call, body: Registration) -> Accepted:
    """Register a database. The job samples and classifies it."""
    call.noted["database"] = body.name
    return await call.broker.registry.add(body)


@api.get("/v1/databases")
async def list_databases(call: Call, query: DatabaseListing) -> Databases:
    """List the databases, by name."""
    return await call.broker.directory.page(query, call.caller)


@api.get("/v1/databases/{name}")
async def get_database(call: Call, name: Name) -> Database:
    """A database's status, size and categories."""
    return await call.broker.directory.get(name, call.caller)


@api.get("/v1/databases/{name}/categories")
async def explain_database(call: Call, name: Name) -> Explanation:
    """The evidence for each of its categories, and how its own categories map to them."""
    return await call.broker.directory.explain(name, call.caller)


@api.put("/v1/databases/{name}/categories/{category}", admin=True, status=202)
async def pin_category(call: Call, name: Name, category: Short, body: Pin) -> Accepted:
    """Pin or exclude one of a database's categories, by id or path."""
    return await call.broker.registry.pin(name, category, body.held)


@api.patch("/v1/databases/{name}", admin=True, status=202)
async def change_database(call: Call, name: Name, body: dict[str, Any]) -> Accepted:
    """Change a registration with a JSON merge patch: null puts a setting back to its default."""
    call.noted["changed"] = list(body)
    return await call.broker.registry.change(name, body)


@api.put("/v1/databases/{name}", admin=True, status=202)
async def replace_database(call: Call, name: Name, body: Registration) -> Accepted:
    """Replace a registration. It is sampled again only if the way to reach it has changed."""
    return await call.broker.registry.replace(name, body)


@api.delete("/v1/databases/{name}", admin=True, status=202)
async def remove_database(call: Call, name: Name) -> Accepted:
    """Remove a database with its sample."""
    return await call.broker.registry.remove(name)


@api.post("/v1/admin/reclassify", admin=True, status=202)
async def reclassify(call: Call, body: Reclassification | None = None) -> Accepted:
    """Classify some or all databases again, from their stored samples or from new ones."""
    return await call.broker.registry.reclassify(body or Reclassification())


@api.get("/v1/jobs/{id}", admin=True)
async def get_job(call: Call, id: Name) -> Job:
    """How far a job has come."""
    return await call.broker.directory.job(id)
