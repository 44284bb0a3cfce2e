"""Registering many databases in one command, where one that fails does not stop the others."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from broker.cli.output import print_json, print_table
from broker.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError

if TYPE_CHECKING:
    from broker.api.discovery import Plan
    from broker.api.jobs import Job
    from broker.client import Client
    from broker.registration import Registration

POLL_SECONDS = 0.2
#: The failures that concern one database, and not the server or the caller.
OWN_FAULTS = (InvalidInputError, NotFoundError, ConflictError, TooLargeError)


@dataclass
class Outcome:
    name: str
    action: str
    #: The most requests that sampling it may send.
    requests: int = 0
    job: "Job | None" = None
    error: str | None = None

    def carry_out(
        self, client: "Client", registration: "Registration", plan: "Plan", dry_run: bool
    ) -> None:
        self.name, self.action, self.requests = registration.name, plan.action, plan.requests
        if plan.action != "keep" and not dry_run:
            self.job = (client.add if plan.action == "add" else client.replace)(registration)


def await_jobs(client: "Client", outcomes: list[Outcome]) -> None:
    """Wait until every job has ended, with one progress bar for all, and note their errors."""
    from rich.console import Console
    from rich.progress import Progress

    started = [(outcome, outcome.job) for outcome in outcomes if outcome.job]
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Sampling and classifying", total=len(started))
        for done, (outcome, job) in enumerate(started):
            while not (job := client.job(job.id)).ended:
                bar.update(task, completed=done + job.progress)
                time.sleep(POLL_SECONDS)
            outcome.job, outcome.error = job, job.error


def report(outcomes: list[Outcome], as_json: bool) -> None:
    """Show what became of each database, and exit with 1 if any failed."""
    if as_json:
        print_json({"databases": outcomes})
    else:
        rows = ([outcome.name, outcome.action, _result(outcome)] for outcome in outcomes)
        print_table(["Database", "Action", "Result"], rows)
    if any(outcome.error for outcome in outcomes):
        raise typer.Exit(1)


def _result(outcome: Outcome) -> str:
    if outcome.error:
        return f"failed: {outcome.error}"
    if outcome.job:
        return "ready" if outcome.job.ended else f"job {outcome.job.id} has started"
    return f"at most {outcome.requests:,} requests" if outcome.requests else ""
