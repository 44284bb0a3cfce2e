"""A browser's session: a signed cookie that stands for the admin token or a key.

The cookie opens the pages only, never the API. It holds a name, an expiry and a signature, so
every process can check it and nothing is stored.
"""

import hmac
import time
from typing import Literal

from aiohttp import web
from yarl import URL

from broker.errors import ForbiddenError
from broker.service.broker import Broker
from broker.service.callers import ADMIN, Caller

Purpose = Literal["cookie", "link"]

SECONDS: dict[Purpose, int] = {"cookie": 12 * 3600, "link": 15 * 60}


def signed_in(broker: Broker, request: web.Request) -> Caller | None:
    return holder_of(broker, "cookie", request.cookies.get(_cookie_name(broker), ""))


def begin(broker: Broker, caller: Caller, request: web.Request, response: web.Response) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin tells of it.
    is_secure = request.secure or request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        _cookie_name(broker),
        _ticket(broker, "cookie", caller),
        max_age=SECONDS["cookie"],
        httponly=True,
        samesite="Lax",
        secure=is_secure,
    )


def end(broker: Broker, response: web.Response) -> None:
    response.del_cookie(_cookie_name(broker))


def sign_in_link(broker: Broker, url: str) -> str:
    """A link that, for a few minutes, signs a browser in as the admin of the server at `url`."""
    return str((URL(url) / "sign-in").with_query(ticket=_ticket(broker, "link", ADMIN)))


def holder_of(broker: Broker, purpose: Purpose, ticket: str) -> Caller | None:
    """Whom a ticket stands for, unless it has expired or its token or key has gone."""
    name, _, rest = ticket.partition("~")
    expiry, _, signature = rest.partition("~")
    hash = broker.access.hash_held_by(name)
    if not (hash and ticket.isascii()):
        return None
    is_genuine = hmac.compare_digest(signature, _signature(broker, purpose, hash, expiry))
    return broker.access.holder_of(hash) if is_genuine and int(expiry) > time.time() else None


def require_own_origin(request: web.Request) -> None:
    """Refuse a form unless the browser vouches that one of these pages sent it.

    SameSite is not enough: another port or a sibling subdomain counts as the same site.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:  # browsers leave that header out over plain HTTP
        is_own = request.headers.get("Origin", "").partition("://")[2] == request.host
    if not is_own:
        raise ForbiddenError(
            "this form was not sent from one of this server's pages, so nothing was changed. "
            "Open the page here and send it again. Programs use the API: see /openapi.json."
        )


def _ticket(broker: Broker, purpose: Purpose, caller: Caller) -> str:
    expiry, hash = str(int(time.time()) + SECONDS[purpose]), broker.access.hash_held_by(caller.name)
    return f"{caller.name}~{expiry}~{_signature(broker, purpose, hash, expiry)}"


def _signature(broker: Broker, purpose: Purpose, hash: str | None, expiry: str) -> str:
    # The secret and the keys' hashes are in SQL and the admin token is not, so a leaked backup
    # cannot sign anyone in.
    signed = f"{purpose} {broker.access.hash_held_by(ADMIN.name)} {hash} {expiry}"
    return hmac.digest(broker.secret, signed.encode(), "sha256").hex()


def _cookie_name(broker: Broker) -> str:
    """Browsers share cookies among ports, so two brokers on one machine need two names."""
    return f"topicbroker-{hmac.digest(broker.secret, b'cookie name', 'sha256').hex()[:8]}"
