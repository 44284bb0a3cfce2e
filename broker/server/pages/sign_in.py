"""Signing in and out."""

import logging
import re

from aiohttp import web
from msgspec import Struct

from broker.errors import UnauthenticatedError
from broker.server.endpoints import Call, Endpoints
from broker.server.pages import session
from broker.server.pages.rendering import page, redirect
from broker.service.callers import Caller

audit = logging.getLogger("broker.audit")

pages = Endpoints(page=True)

# Browsers read //host and /\host as another site, even with a tab between the slashes.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,8000}")


class Arrival(Struct, frozen=True):
    next: str = "/"
    ticket: str = ""


class Credentials(Struct, frozen=True):
    next: str = "/"
    token: str = ""


@pages.get("/sign-in", public=True)
async def ask(call: Call, query: Arrival) -> web.Response:
    if not query.ticket:
        return _form(call, query.next)
    if caller := session.holder_of(call.broker, "link", query.ticket):
        return _admit(call, caller, query.next)
    return _form(call, query.next, "That link has expired. Sign in with the admin token.")


@pages.post("/sign-in", public=True)
async def sign_in(call: Call, form: Credentials) -> web.Response:
    try:
        caller = call.broker.access.identify(form.token.strip())
    except UnauthenticatedError as error:
        return _form(call, form.next, f"{error} Check it, and paste it again.")
    return _admit(call, caller, form.next)


@pages.post("/sign-out", public=True)
async def sign_out(call: Call) -> web.Response:
    response = redirect("/")
    session.end(call.broker, response)
    return response


def _form(call: Call, next: str, error: str | None = None) -> web.Response:
    return page(call, "sign_in.html", 401 if error else 200, next=next, error=error)


def _admit(call: Call, caller: Caller, next: str) -> web.Response:
    audit.info("signed in", extra={"caller": caller.name})
    response = redirect(next if _OWN_PATH.fullmatch(next) else "/")
    session.begin(call.broker, caller, call.request, response)
    return response
