"""`topicbroker check`: try a database, and show what happened."""

from textwrap import indent, shorten
from typing import TYPE_CHECKING, Annotated

import typer

from broker.cli.output import AsJson, connect, print_json, print_table, say
from broker.errors import InvalidInputError

if TYPE_CHECKING:
    from probes.discovery.records import Trial

commands = typer.Typer()

Word = Annotated[str | None, typer.Option(help="A word that has hits, if no common one does.")]

HITS_SHOWN = 5
TEXT_SHOWN = 100


@commands.command()
def check(
    database: Annotated[str, typer.Argument(help="A registered database's name, or a URL.")],
    word: Word = None,
    reply: Annotated[
        bool, typer.Option("--reply", help="Show the reply even if it is fine.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Try a database: show the request, the hits and what is wrong."""
    client = connect()
    if "://" in database:
        found = client.discover(database, {"sampling": {"first_words": [word] if word else []}})
        if found.trial is None:
            urls = ", ".join(index.url for index in found.indexes)
            raise InvalidInputError(f"there are several indexes. Check one of them: {urls}")
        trial = found.trial
    elif registration := client.database(database).registration:
        trial = client.check(registration, word)
    else:
        raise InvalidInputError("only an admin can check a database. Set TOPICBROKER_ADMIN_TOKEN.")
    if as_json:
        print_json(trial)
    else:
        show_exchange(trial, reply or not trial.hits)
        show_outcome(trial)
    raise typer.Exit(1 if trial.error else 0)


def show_exchange(trial: "Trial", with_reply: bool) -> None:
    if trial.request:
        say(f"Request:\n{indent(trial.request, '  ')}")
    if trial.reply and with_reply:
        say(f"Reply:\n{indent(trial.reply, '  ')}")


def show_outcome(trial: "Trial") -> None:
    if trial.size:
        say(f"It holds {trial.size:,} documents.")
    if trial.hits:
        marks = {"estimate": "about ", "at_least": "at least ", "exact": ""}
        count = f"{marks[trial.total.kind]}{trial.total.count:,}" if trial.total else "some"
        say(f"A search for '{trial.word}' finds {count}:\n")
        shown = trial.hits[:HITS_SHOWN]
        rows = ([hit.title, shorten(hit.text, TEXT_SHOWN), hit.url, hit.category] for hit in shown)
        print_table(["Title", "Text", "Link", "Category"], rows)
        say("")
    for warning in trial.warnings:
        say(f"Warning: {warning}")
    if trial.error:
        say(f"Error: {trial.error}")
