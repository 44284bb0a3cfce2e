"""The data shapes that pass between a database and the broker."""

from typing import Literal

from msgspec import Struct

Match = Literal["any", "all"]


class Document(Struct, gc=False, omit_defaults=True):
    """A hit as its database gave it, in plain text. `text` may be a snippet, or empty."""

    id: str
    title: str = ""
    text: str = ""
    url: str | None = None
    category: str | None = None
    doi: str | None = None

    @property
    def full_text(self) -> str:
        return f"{self.title}\n{self.text}"


class Query(Struct, frozen=True, gc=False):
    """One page of one search. Every string is literal text, never an engine's syntax."""

    words: tuple[str, ...]
    phrases: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    limit: int = 10
    offset: int = 0
    cursor: str | None = None


class Total(Struct, frozen=True, gc=False):
    """A number of documents, and how far it can be believed."""

    count: int
    kind: Literal["exact", "at_least", "estimate"] = "exact"


class Page(Struct, gc=False):
    """A database's answer to a query. `partial` means that it admits to having left hits out."""

    documents: list[Document]
    total: Total | None = None
    cursor: str | None = None
    partial: bool = False
    #: The URL of the engine's OpenSearch description, if the reply links to one.
    description: str | None = None


class Probe(Struct):
    """A query sent to learn about a database, with its answer."""

    words: tuple[str, ...]
    page: Page


class Sample(Struct):
    """What sampling learned about a database."""

    documents: list[Document]
    size: Total
    #: Documents in the whole database that hold a word, for the words whose count was seen.
    frequencies: dict[str, int]
    requests: int
    #: Whether the database returns excerpts in place of whole texts.
    snippets: bool = False
    #: Queries aimed at doubtful categories. Their hits are no fair draw, so they are kept apart.
    probes: list[Probe] = []
    #: Distinct documents read, including those that were not kept.
    read: int = 0
