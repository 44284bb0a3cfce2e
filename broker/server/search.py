"""Searching and routing over HTTP."""

from contextlib import aclosing, suppress

import msgspec
from aiohttp import web

from broker.api.search import Results, Route, RouteRequest, SearchRequest, Update
from broker.server.endpoints import Call, Endpoints

api = Endpoints()

EVENT_STREAM = "text/event-stream"


@api.get("/v1/search")
async def search(call: Call, query: SearchRequest) -> Results:
    """Search the databases whose topics match, and merge their hits into one ranking."""
    return await call.broker.federation.search(query, call.view)


@api.get("/v1/search/stream", produces=(EVENT_STREAM,))
async def stream(call: Call, query: SearchRequest) -> web.StreamResponse:
    """Search, with server-sent events: `progress` as databases answer, and then `done`."""
    # The second header keeps nginx from holding events back.
    headers = {"Content-Type": EVENT_STREAM, "X-Accel-Buffering": "no", "Cache-Control": "no-store"}
    response = web.StreamResponse(headers=headers)
    with suppress(ConnectionError):
        async with aclosing(call.broker.federation.stream(query, call.view)) as updates:
            async for update in updates:
                # Not before the first update, so that a bad request still gets its 4xx.
                await response.prepare(call.request)
                await response.write(_event(update))
    return response


@api.get("/v1/route")
async def route(call: Call, query: RouteRequest) -> Route:
    """Show a query's categories and the databases that it would go to. Contacts nobody."""
    return await call.broker.federation.route(query, call.view)


def _event(update: Update) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (update.event.encode(), msgspec.json.encode(update))
