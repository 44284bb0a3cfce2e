"""Learning a taxonomy from the databases' samples, so that nobody has to label anything."""

from collections.abc import Sequence, Set
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints
from broker.counts import TermCounts
from broker.profile import Profile
from broker.taxonomy.hierarchy import Node, arrange
from broker.taxonomy.leaves import (
    MOST_LEAVES,
    PROTOTYPE_TERMS,
    assign,
    find_leaves,
    leaves_wanted,
    strangers,
)
from broker.taxonomy.lineage import Lineage, leaves_of
from broker.taxonomy.naming import Name, name_nodes
from broker.taxonomy.tree import Category, Examples, Taxonomy
from broker.taxonomy.vectors import (
    Pool,
    cosines,
    document_vectors,
    membership,
    strongest,
    term_weights,
    unit,
)

#: The taxonomy is too coarse once the samples call for this many times the leaves they did.
GROWTH = 1.2


class Learned(Struct, frozen=True):
    """A learned taxonomy, with what it takes to apply it and to learn it again."""

    taxonomy: Taxonomy
    #: The databases that it was learned from.
    databases: frozenset[str]
    names: list[Name]
    #: A unit vector for each category, over every term of the pool.
    prototypes: TermCounts
    #: How many of the `pooled` documents held each of those terms.
    frequencies: Ints
    pooled: int
    #: How many documents the samples held in all.
    sampled: int
    generation: int

    @property
    def leaves(self) -> Ints:
        return leaves_of(self.taxonomy)


class Member(NamedTuple):
    database: str
    #: The document's position in the sample, and its leaf's in the taxonomy.
    row: int
    leaf: int


NOTHING = Learned(
    taxonomy=Taxonomy([], learned=True),
    databases=frozenset(),
    names=[],
    prototypes=TermCounts.tally([]),
    frequencies=np.zeros(0, int),
    pooled=0,
    sampled=0,
    generation=0,
)


def learn(
    profiles: Sequence[Profile],
    restricted: Set[str],
    previous: Learned | None,
    keep: Set[str] = frozenset(),
) -> Learned:
    """Learn a tree from the samples. What survives of `previous` keeps its id and its label.

    The categories whose ids are in `keep` survive for as long as they have documents.
    Every word in the result comes from `profiles`: nothing of a removed database is carried over.
    """
    previous, pool = previous or NOTHING, Pool.of(profiles)
    databases = frozenset(profile.name for profile in profiles)
    if not len(pool):
        return replace(NOTHING, databases=databases, generation=previous.generation + 1)
    terms, frequencies = pool.counts.terms, pool.counts.document_frequencies
    vectors = document_vectors(pool.counts.matrix, term_weights(terms, frequencies, len(pool)))
    lineage = Lineage(previous.taxonomy, previous.prototypes.aligned(pool.counts.columns), keep)

    wanted = leaves_wanted(_sampled(profiles))
    leaves, origins = find_leaves(pool, vectors, lineage.known, lineage.protected, wanted)
    nodes = arrange(leaves, lineage.homes(leaves, origins))
    prototypes = _prototypes(nodes, leaves)
    forebears = lineage.forebears(nodes, prototypes, origins)

    former = [None if at is None else previous.names[at] for at in forebears]
    placed = assign(pool, cosines(vectors, leaves))
    namings = name_nodes(nodes, former, pool, vectors, placed, restricted)
    categories = [
        Category(
            _new_id(previous.generation, at, naming.keywords)
            if forebear is None
            else previous.taxonomy.categories[forebear].id,
            naming.name.label,
            node.parent,
            naming.keywords,
            drawn_from=naming.drawn_from,
        )
        for at, (node, forebear, naming) in enumerate(zip(nodes, forebears, namings, strict=True))
    ]
    return Learned(
        taxonomy=Taxonomy(categories, learned=True),
        databases=databases,
        names=[naming.name for naming in namings],
        prototypes=TermCounts(terms, prototypes),
        frequencies=frequencies,
        pooled=len(pool),
        sampled=_sampled(profiles),
        generation=previous.generation + 1,
    )


def examples_of(learned: Learned, profiles: Sequence[Profile]) -> Examples:
    """Sampled documents, each labelled with its leaf. The samples may be newer than `learned`."""
    pool, leaves = _place(learned, profiles)
    return Examples(pool.counts, membership(leaves, len(learned.taxonomy)).T.tocsr())


def members_of(learned: Learned, profiles: Sequence[Profile]) -> list[Member]:
    """Where the documents of `examples_of` are in the samples."""
    pool, leaves = _place(learned, profiles)
    names = [pool.profiles[owner].name for owner in pool.owners.tolist()]
    return list(map(Member, names, pool.rows.tolist(), leaves.tolist()))


def is_outgrown(learned: Learned, newcomers: Sequence[Profile]) -> bool:
    """Whether the databases that joined since bring a new subject, or call for finer leaves."""
    wanted = leaves_wanted(learned.sampled + _sampled(newcomers))
    if wanted > GROWTH * leaves_wanted(learned.sampled):
        return True
    if not newcomers or len(learned.leaves) >= MOST_LEAVES:
        return False
    pool = Pool.of(newcomers)
    return bool(strangers(pool, *_compare(learned, pool)).any())


def _sampled(profiles: Sequence[Profile]) -> int:
    return sum(profile.counts.matrix.shape[0] for profile in profiles)


def _place(learned: Learned, profiles: Sequence[Profile]) -> tuple[Pool, Ints]:
    pool = Pool.of(profiles if learned.names else [])
    if not len(pool):
        return pool, pool.rows
    _, scores = _compare(learned, pool)
    return pool, learned.leaves[assign(pool, scores)]


def _compare(learned: Learned, pool: Pool) -> tuple[csr_array, Floats]:
    """The pool's documents as vectors, and their cosines with the learned leaves."""
    terms, known = pool.counts.terms, learned.prototypes.columns
    columns = np.array([known.get(term, -1) for term in terms], int)
    unseen = pool.counts.document_frequencies.clip(max=learned.pooled // 2)
    frequencies = np.where(columns < 0, unseen, np.append(learned.frequencies, 0)[columns])
    vectors = document_vectors(pool.counts.matrix, term_weights(terms, frequencies, learned.pooled))
    prototypes = learned.prototypes.aligned(pool.counts.columns)[learned.leaves]
    return vectors, cosines(vectors, prototypes)


def _prototypes(nodes: list[Node], leaves: csr_array) -> csr_array:
    sizes = [len(node.leaves) for node in nodes]
    below = leaves[list(chain.from_iterable(node.leaves for node in nodes))]
    sums = membership(np.repeat(np.arange(len(nodes)), sizes), len(nodes)) @ below
    return unit(strongest(sums, PROTOTYPE_TERMS))


def _new_id(generation: int, position: int, keywords: tuple[str, ...]) -> str:
    """Hashing the words too keeps an id from naming another subject after a fresh start."""
    return blake2b(repr((generation, position, keywords)).encode(), digest_size=6).hexdigest()
