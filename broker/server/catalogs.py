"""Endpoints for integrating catalogs into the taxonomy."""

from aiohttp import web

from broker.api.catalogs import (
    Answers,
    CatalogList,
    CatalogState,
    CategoryMapping,
    Download,
    Import,
    ItemListing,
    Move,
    Paging,
    PlacedItems,
    Questions,
)
from broker.api.jobs import Accepted
from broker.server.endpoints import Call, Endpoints
from broker.tables import Format
from probes.source import Name

api = Endpoints()

TABLES = tuple(format.media_type for format in Format)


@api.get("/v1/catalogs", admin=True)
async def list_catalogs(call: Call) -> CatalogList:
    """Every uploaded catalog."""
    return await call.broker.catalogs.all()


@api.put("/v1/catalogs/{name}", admin=True, status=202, accepts=TABLES)
async def import_catalog(call: Call, name: Name, query: Import, body: bytes) -> Accepted:
    """Place a catalog's items in the taxonomy. Importing it again keeps the answers."""
    format = Format.of_media_type(call.request.content_type)
    return await call.broker.catalogs.put(name, body, format, query)


@api.get("/v1/catalogs/{name}", admin=True)
async def get_catalog(call: Call, name: Name) -> CatalogState:
    """How far the work has come, how many items need review, and proposed new categories."""
    return await call.broker.catalogs.get(name)


@api.delete("/v1/catalogs/{name}", admin=True, status=204)
async def remove_catalog(call: Call, name: Name) -> None:
    """Remove a catalog with its result and answers."""
    await call.broker.catalogs.remove(name)


@api.get("/v1/catalogs/{name}/items", admin=True)
async def list_catalog_items(call: Call, name: Name, query: ItemListing) -> PlacedItems:
    """The items with their categories, least confident first."""
    return await call.broker.catalogs.items(name, query)


@api.get("/v1/catalogs/{name}/mapping", admin=True)
async def get_catalog_mapping(call: Call, name: Name, query: Paging) -> CategoryMapping:
    """How many items went from each source category to each category, least confident first."""
    return await call.broker.catalogs.mapping(name, query)


@api.post("/v1/catalogs/{name}/mapping", admin=True, status=202)
async def move_catalog_link(call: Call, name: Name, body: Move) -> Accepted:
    """Give all the items of one link of the mapping another category, or confirm the one it has."""
    return await call.broker.catalogs.move(name, body.source_category, body.category, body.to)


@api.get("/v1/catalogs/{name}/questions", admin=True)
async def get_catalog_questions(call: Call, name: Name) -> Questions:
    """The items whose true categories would teach the most."""
    return await call.broker.catalogs.questions(name)


@api.post("/v1/catalogs/{name}/answers", admin=True, status=202)
async def answer_catalog(call: Call, name: Name, body: Answers) -> Accepted:
    """Give any items their true categories. The job places the others again."""
    return await call.broker.catalogs.answer(name, body.answers)


@api.get("/v1/catalogs/{name}/download", admin=True, produces=TABLES)
async def download_catalog(call: Call, name: Name, query: Download) -> web.Response:
    """The uploaded rows with their categories, or the mapping, as a file."""
    data, format = await call.broker.catalogs.download(name, query)
    disposition = f'attachment; filename="{name}-{query.table}.{format}"'
    return web.Response(
        body=data, content_type=format.media_type, headers={"Content-Disposition": disposition}
    )
