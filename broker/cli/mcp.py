"""`mcp`: the agents' tools on standard input and output, for a server that runs elsewhere."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, cast

import typer

if TYPE_CHECKING:
    from broker.client import Client

commands = typer.Typer()


@commands.command()
def mcp() -> None:
    """Serve MCP on standard input and output.

    It asks the server at TOPICBROKER_URL with TOPICBROKER_KEY, and never uses the admin token.
    """
    import asyncio

    from broker.client import Client
    from broker.server.mcp_protocol import answer_stdio
    from broker.server.mcp_tools import Reader

    # What an agent reads may leave the building, so restricted databases take a key of their own.
    with Client.from_settings(admin=False) as client:
        asyncio.run(answer_stdio(cast(Reader, _InThreads(client))))


class _InThreads:
    """The client's methods, made awaitable so that an agent's calls can overlap."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        from asyncio import to_thread
        from functools import partial

        return partial(to_thread, getattr(self._client, name))
