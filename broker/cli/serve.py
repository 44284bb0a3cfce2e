"""`serve` and `worker`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

Data = Annotated[Path | None, typer.Option(help="The data folder.", metavar="DIR")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings.", metavar="FILE")]


@commands.command()
def serve(
    data: Data = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Server processes on this port.")] = 1,
    jobs: Annotated[bool, typer.Option(help="Also run jobs, as `worker` does.")] = True,
    config: Config = None,
) -> None:
    """Run the server."""
    from broker.settings import load_settings

    settings = load_settings(config, data=data, host=host, port=port)
    if workers == 1:
        from broker.server import process

        process.serve(settings, jobs)
    else:
        from broker.server.supervisor import supervise

        supervise(settings, workers, jobs)


@commands.command()
def worker(data: Data = None, config: Config = None) -> None:
    """Run jobs for the servers that share this store."""
    from broker.server import process
    from broker.settings import load_settings

    process.work(load_settings(config, data=data))
