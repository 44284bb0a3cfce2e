"""The databases: the list, one of them, and what an admin can do to it."""

from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct

from broker.api.databases import DatabaseListing, DatabaseStatus, Reclassification
from broker.server.endpoints import Call, Endpoints
from broker.server.pages.jobs import Following, followed
from broker.server.pages.outline import Outline
from broker.server.pages.paging import ROWS
from broker.server.pages.rendering import page, redirect
from probes.source import Name, Short

pages = Endpoints(page=True)

HELD = {"pin": True, "exclude": False, "release": None}


class Filter(Following, frozen=True):
    name: Annotated[str, Meta(max_length=100)] = ""
    status: DatabaseStatus | None = None
    after: Name | None = None


class Pinning(Struct, frozen=True):
    category: Short
    action: Literal["pin", "exclude", "release"] = "pin"


class Resampling(Struct, frozen=True):
    sample: bool = False


@pages.get("/databases")
async def list_databases(call: Call, query: Filter) -> web.Response:
    job = await followed(call, query)
    listing = DatabaseListing(ROWS, query.after, query.status, contains=query.name.strip())
    found = await call.broker.directory.page(listing, call.caller)
    return page(
        call,
        "databases.html",
        found=found,
        wanted=query,
        health=call.broker.remotes.healths(),
        sizes=call.view.sizes,
        outline=Outline.of(call.view),
        job=job,
    )


@pages.get("/databases/{name}")
async def show_database(call: Call, name: Name, query: Following) -> web.Response:
    job, directory = await followed(call, query), call.broker.directory
    database = await directory.get(name, call.caller)
    return page(
        call,
        "database.html",
        database=database,
        explanation=await directory.explain(name, call.caller),
        health=call.broker.remotes.healths().get(name),
        outline=Outline.of(call.view),
        job=job,
    )


@pages.post("/databases/{name}/categories", admin=True)
async def pin(call: Call, name: Name, form: Pinning) -> web.Response:
    accepted = await call.broker.registry.pin(name, form.category, HELD[form.action])
    return redirect(f"/databases/{name}", job=accepted.job.id)


@pages.post("/databases/{name}/reclassify", admin=True)
async def reclassify(call: Call, name: Name, form: Resampling) -> web.Response:
    accepted = await call.broker.registry.reclassify(Reclassification([name], form.sample))
    return redirect(f"/databases/{name}", job=accepted.job.id)


@pages.post("/databases/{name}/remove", admin=True)
async def remove(call: Call, name: Name) -> web.Response:
    accepted = await call.broker.registry.remove(name)
    return redirect("/databases", job=accepted.job.id)


@pages.post("/reclassify", admin=True)
async def reclassify_all(call: Call) -> web.Response:
    accepted = await call.broker.registry.reclassify(Reclassification())
    return redirect("/databases", job=accepted.job.id)
