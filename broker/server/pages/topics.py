"""The taxonomy as a directory."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from broker.api.taxonomy import Topic
from broker.server.endpoints import Call, Endpoints
from broker.server.pages.jobs import Following, followed
from broker.server.pages.outline import Outline
from broker.server.pages.paging import Leaf, PageNumber
from broker.server.pages.rendering import page, redirect
from broker.server.pages.treemap import Tile, squarify
from broker.service import topics
from probes.source import Short

pages = Endpoints(page=True)

MOST_TILES = 40


class Browsing(Following, frozen=True):
    #: In the query, since a given taxonomy's ids may hold slashes and dots.
    category: Short | None = None
    page: PageNumber = 1


class Relabelling(Struct, frozen=True):
    category: Short
    label: Annotated[str, Meta(max_length=200)] = ""


@pages.get("/topics")
async def browse(call: Call, query: Browsing) -> web.Response:
    job = await followed(call, query)
    view = call.view
    outline = Outline.of(view)
    detail = topics.topic(view, query.category) if query.category else None
    return page(
        call,
        "topics.html",
        topic=detail and detail.category,
        holders=Leaf.of(detail.databases if detail else [], query.page),
        sizes=view.sizes,
        outline=outline,
        tiles=partial(_tiles, outline),
        job=job,
    )


@pages.post("/topics/rename", admin=True)
async def rename(call: Call, form: Relabelling) -> web.Response:
    accepted = await call.broker.taxonomies.rename(form.category, form.label)
    return redirect("/topics", category=form.category, job=accepted.job.id)


def _tiles(outline: Outline, parent: str | None, aspect: float) -> Iterator[tuple[Topic, Tile]]:
    held = [topic for topic in outline.below(parent)[:MOST_TILES] if topic.documents]
    return zip(held, squarify([topic.documents for topic in held], aspect), strict=True)
