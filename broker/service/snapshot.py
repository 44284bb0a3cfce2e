"""Everything learned, in the immutable form that queries read from memory."""

from dataclasses import dataclass

import msgspec
from msgspec import Struct

from broker.arrays import unpack
from broker.classify.records import Categories
from broker.search.index import Index, build_index
from broker.search.routing import Router
from broker.taxonomy.tree import Taxonomy
from broker.text import Analyser, analyser_for


class StoredSnapshot(Struct, frozen=True):
    """The databases' categories are stored apart from this, since Redis caches them."""

    language: str
    recipe: str
    taxonomy: Taxonomy
    index: Index
    #: The id of each database in it.
    databases: dict[str, str]
    #: The databases that were open when learned labels were drawn from their text.
    open_sources: list[str]
    #: Common words of open databases, with which to start sampling a new one.
    first_words: list[str]
    #: Each database's vote for those, kept for the next rebuild.
    commonest_words: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Snapshot:
    version: int
    recipe: str
    analyser: Analyser
    taxonomy: Taxonomy
    categories: dict[str, Categories]
    router: Router
    databases: dict[str, str]
    open_sources: list[str]
    first_words: list[str]

    @classmethod
    def load(cls, version: int, stored: bytes, categories: bytes) -> "Snapshot":
        held = msgspec.json.decode(categories, type=dict[str, Categories])
        return cls._of(version, unpack(stored, StoredSnapshot), held)

    @classmethod
    def empty(cls, language: str) -> "Snapshot":
        taxonomy = Taxonomy([], learned=True)
        stored = StoredSnapshot(language, "", taxonomy, build_index([], []), {}, [], [])
        return cls._of(0, stored, {})

    @classmethod
    def _of(cls, version: int, stored: StoredSnapshot, held: dict[str, Categories]) -> "Snapshot":
        analyser, taxonomy = analyser_for(stored.language), stored.taxonomy
        router = Router(stored.index, taxonomy, held, analyser)
        return cls(
            version,
            stored.recipe,
            analyser,
            taxonomy,
            held,
            router,
            stored.databases,
            stored.open_sources,
            stored.first_words,
        )
