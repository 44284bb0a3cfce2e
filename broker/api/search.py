"""What a caller sends to search or route, and what comes back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LONGEST_QUERY = 4096
LONGEST_CURSOR = 60_000
MOST_DATABASES = 10_000

Names = Annotated[tuple[Annotated[str, Meta(max_length=2048)], ...], Meta(max_length=1000)]


class RouteRequest(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    q: Annotated[
        str,
        Meta(
            max_length=LONGEST_QUERY,
            description='Literal text, except for "quoted phrases" and -excluded words.',
        ),
    ]
    route: Annotated[
        Literal["auto", "all"], Meta(description="`all` asks every database, whatever its topics.")
    ] = "auto"
    database: Annotated[Names, Meta(description="Ask exactly these databases.")] = ()
    category: Annotated[
        Names, Meta(description="Ask only databases in these categories, by id or path.")
    ] = ()
    budget: (
        Annotated[
            int,
            Meta(ge=1, le=MOST_DATABASES, description="Ask the best this many databases, no more."),
        ]
        | None
    ) = None
    explain: Annotated[bool, Meta(description="Give the reasons for routes and ranks.")] = False


class SearchRequest(RouteRequest, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=100, description="Hits on one page.")] = 10
    timeout_ms: (
        Annotated[int, Meta(ge=1, le=60_000, description="The deadline of the whole search.")]
        | None
    ) = None
    cursor: (
        Annotated[
            str, Meta(max_length=LONGEST_CURSOR, description="The `next` of the page before.")
        ]
        | None
    ) = None
    rerank: Annotated[bool, Meta(description="Use the embedding model, if the server has one.")] = (
        True
    )


class QueryCategory(Struct, gc=False):
    id: str
    path: str
    probability: float


class RoutedDatabase(Struct, gc=False):
    name: str
    #: Its routing score, as a part of the best database's.
    score: float
    #: Whether one of its categories equals, contains or lies within one of the query's.
    matched: bool


class Verdict(Struct, gc=False):
    """Why a database was asked, or was not."""

    name: str
    asked: bool
    reason: str
    score: float
    #: The searches that it was sent, or would be.
    queries: list[str]


class Route(Struct, omit_defaults=True):
    categories: list[QueryCategory]
    #: The databases that a search would ask first, best first.
    databases: list[RoutedDatabase]
    notes: list[str] = []
    explanation: list[Verdict] | None = None


class Copy(Struct, gc=False):
    """A document as one database knows it."""

    database: str
    id: str
    url: str | None


class Hit(Struct, gc=False, omit_defaults=True):
    id: str
    database: str
    url: str | None
    title: str
    #: Plain text, never markup.
    snippet: str
    score: float
    #: The [start, end) of each query word in the snippet and in the title, in code points.
    highlights: list[tuple[int, int]]
    title_highlights: list[tuple[int, int]]
    #: Every database that had it, this one first.
    copies: list[Copy]
    doi: str | None = None
    #: The parts of which the score is the sum.
    explanation: dict[str, float] | None = None


class Outcome(Struct, gc=False, omit_defaults=True):
    """How asking one database went."""

    name: str
    #: `ok`, or the cause: `timeout`, `throttled`, `suspended`, `partial`, ...
    status: str
    ms: float
    hits: int
    requests: int
    #: Above 1 if it was asked only because the first databases gave too little.
    wave: int
    #: For admins.
    error: str | None = None


class Matches(Struct, gc=False):
    """How many documents match in the databases that were asked."""

    count: int
    kind: Literal["exact", "estimate"]


class Results(Struct):
    hits: list[Hit]
    categories: list[QueryCategory]
    databases: list[Outcome]
    total: Matches
    partial: bool = False
    next: str | None = None
    #: Whether databases beyond the first choice were asked; `notes` says why.
    widened: bool = False
    notes: list[str] = []
    explanation: list[Verdict] | None = None


class Update(Struct):
    """One event of a streamed search. Each holds the whole ranking so far."""

    event: Literal["progress", "done"]
    results: Results
    #: The databases that have not answered yet.
    waiting: list[str]
