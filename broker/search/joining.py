"""One index out of several, so that a change costs no second reading of every sample."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from broker.arrays import Ints
from broker.counts import TermCounts
from broker.search.index import Index, build_index, narrowed
from broker.search.vectors import spans


def join_indexes(parts: Sequence[Index], names: Sequence[str]) -> Index:
    """An index of just these databases, each taken from the last part that has it."""
    if not names:
        return build_index([], [])
    if parts[-1].names == names:
        return parts[-1]
    positions = {name: at for at, name in enumerate(n for part in parts for n in part.names)}
    chosen = np.array([positions[name] for name in names])

    def joined(field: str) -> Any:
        return np.concatenate([getattr(part, field) for part in parts])

    terms, term_starts, holders, entries = _entries(parts, chosen)
    sampled = joined("sampled")
    postings = vstack([_postings(part, sampled.max()) for part in parts], format="csr")[entries]
    documents = spans((sampled.cumsum() - sampled)[chosen], sampled[chosen])
    return Index(
        terms=terms,
        names=list(names),
        sizes=joined("sizes")[chosen],
        sampled=sampled[chosen],
        lengths=joined("lengths")[chosen],
        norms=joined("norms")[chosen],
        snippets=joined("snippets")[chosen].astype(bool).tolist(),
        term_starts=term_starts,
        holders=holders,
        shares=joined("shares")[entries],
        entry_starts=narrowed(postings.indptr),
        rows=narrowed(postings.indices),
        impacts=postings.data,
        placements=joined("placements")[documents],
    )


def _entries(parts: Sequence[Index], chosen: Ints) -> tuple[list[str], Ints, Ints, Ints]:
    """The terms, term starts and holders, and where each entry lies among all the parts'."""
    ends = np.cumsum([len(part.holders) for part in parts])
    by_database = TermCounts.stack(list(map(_numbered_entries, parts, ends)))
    by_term = by_database.matrix[chosen].tocsc()
    is_held = np.diff(by_term.indptr) > 0
    term_starts = by_term.indptr[np.append(is_held, True)].astype(np.int64)
    terms = list(compress(by_database.terms, is_held))
    return terms, term_starts, narrowed(by_term.indices), by_term.data


def _numbered_entries(part: Index, end: int) -> TermCounts:
    numbers = np.arange(end - len(part.holders), end, dtype=np.int32)
    shape = len(part.terms), len(part.names)
    by_term = csr_array((numbers, part.holders, narrowed(part.term_starts)), shape=shape)
    return TermCounts(part.terms, by_term.T.tocsr())


def _postings(part: Index, largest_sample: int) -> csr_array:
    """A row for each entry."""
    shape = len(part.holders), largest_sample
    return csr_array((part.impacts, part.rows, part.entry_starts), shape=shape)
