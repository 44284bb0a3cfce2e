"""`topicbroker audit`"""

import random
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from broker.cli.output import AsJson, connect, print_json, print_table, say

if TYPE_CHECKING:
    from broker.evaluate.audit import Audit

commands = typer.Typer()

MISSES_LISTED = 10


@commands.command()
def audit(
    queries: Annotated[
        Path, typer.Argument(help="A text file of queries, or a table with a 'query' column.")
    ],
    recall: Annotated[
        float, typer.Option(min=0, max=1, help="The part of the top 10 that you want kept.")
    ] = 0.9,
    limit: Annotated[
        int, typer.Option(min=1, help="Of a longer file, draw this many queries.")
    ] = 200,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot recall against cost: .png or .svg.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure what routing keeps and saves, by also sending your queries to every database."""
    from broker.evaluate.audit import audit
    from broker.evaluate.audit_queries import read_queries

    if plot and (plot.suffix.lower() not in (".png", ".svg") or not plot.parent.is_dir()):
        raise typer.BadParameter(
            "name a .png or .svg file in a folder that exists.", None, None, "--plot"
        )
    if plot:
        import_module("broker.evaluate.plots")  # if it is missing, say so before the long part
    every = read_queries(queries)
    drawn = every if len(every) <= limit else random.Random(0).sample(every, limit)
    report = audit(connect(), drawn, recall)
    if as_json:
        print_json(report)
    else:
        _print_costs(report, len(every))
        _print_misses(report)
    if plot:
        _plot(report, plot)


def _print_costs(report: "Audit", in_file: int) -> None:
    without = f"; {report.without_hits} more have no hit in any database" * bool(
        report.without_hits
    )
    say(f"Measured on {report.queries} of the file's {in_file:,} distinct queries{without}.\n")
    costs = {"routed": report.routed, "route=all": report.everyone}
    if report.advice:
        costs[f"budget={report.advice.budget}"] = report.advice.cost
    rows = (
        [name, f"{cost.recall:.1%}", f"{cost.databases:.1f}", f"{cost.requests:.1f}"]
        for name, cost in costs.items()
    )
    print_table(["Search", "Top 10 kept ", "Databases ", "Requests "], rows)
    say(
        f"\nRouting keeps {report.routed.recall:.1%} of the top 10 "
        f"and saves {report.requests_saved:.0%} of the requests."
    )
    wanted = f"{report.wanted_recall * 100:g}%"
    if report.routed.recall >= report.wanted_recall:
        say(f"That reaches the {wanted} wanted, so no setting needs to change.")
    elif report.advice:
        budget = report.advice.budget
        say(
            f"To keep {wanted}, search with budget={budget} (on the command line, --budget {budget})."
        )
    else:
        say(f"To keep {wanted}, search with route=all (on the command line, --all).")


def _print_misses(report: "Audit") -> None:
    if report.missed:
        say("\nThe databases most often missed. Raise one's `weight`, or set its `always_ask`:\n")
        rows = (
            [m.database, m.hits, m.queries, m.example[:80]] for m in report.missed[:MISSES_LISTED]
        )
        print_table(["Database", "Hits lost ", "Queries ", "For example"], rows)
    if report.failures:
        failures = ", ".join(f"{name} ({count})" for name, count in report.failures.items())
        say(f"\nThe figures lack the hits of databases that failed on some queries: {failures}.")


def _plot(report: "Audit", path: Path) -> None:
    from broker.evaluate.plots import plot_curves

    costs = {
        "best N databases (estimated)": [point.cost for point in report.curve],
        "routed": [report.routed],
    }
    if report.advice:
        costs[f"budget={report.advice.budget}"] = [report.advice.cost]
    curves = {name: [(c.requests, c.recall) for c in points] for name, points in costs.items()}
    plot_curves(path, curves, "requests a query", "part of the top 10 kept", log_x=True)
