"""One index out of several, so that a change costs no second reading of every sample."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Ints
from broker.counts import TermCounts
from broker.search.index import Index, build_index, narrowed
from broker.search.vectors import spans

#: A posting's position takes four times its memory, so they are moved in batches.
ENTRIES_AT_ONCE = 100_000


def join_indexes(parts: Sequence[Index], names: Sequence[str]) -> Index:
    """An index of just these databases, each taken from the last part that has it."""
    if not names:
        return build_index([], [])
    if parts[-1].names == names:
        return parts[-1]
    positions = {name: at for at, name in enumerate(n for part in parts for n in part.names)}
    chosen = np.array([positions[name] for name in names])
    joined = partial(_joined, parts)
    terms, term_starts, holders, entries = _entries(parts, chosen)
    sampled = joined("sampled")
    entry_starts, rows, impacts = _postings(parts, entries)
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
        entry_starts=entry_starts,
        rows=rows,
        impacts=impacts,
        placements=joined("placements")[documents],
    )


def _entries(parts: Sequence[Index], chosen: Ints) -> tuple[list[str], Ints, Ints, Ints]:
    """The terms, term starts and holders, and where each entry lies among all the parts'."""
    ends = np.cumsum([len(part.holders) for part in parts])
    stacked = TermCounts.stack(list(map(_numbered_entries, parts, ends)))
    every_term, by_database = stacked.terms, stacked.matrix[chosen]
    del stacked
    by_term = by_database.tocsc()
    is_held = np.diff(by_term.indptr) > 0
    term_starts = by_term.indptr[np.append(is_held, True)].astype(np.int64)
    terms = list(compress(every_term, is_held))
    return terms, term_starts, narrowed(by_term.indices), by_term.data


def _numbered_entries(part: Index, end: int) -> TermCounts:
    numbers = np.arange(end - len(part.holders), end, dtype=np.int32)
    shape = len(part.terms), len(part.names)
    by_term = csr_array((numbers, part.holders, narrowed(part.term_starts)), shape=shape)
    return TermCounts(part.terms, by_term.T.tocsr())


def _postings(parts: Sequence[Index], entries: Ints) -> tuple[Ints, Ints, Ints]:
    """The entry starts, rows and impacts of those entries."""
    lengths = np.concatenate([narrowed(np.diff(part.entry_starts)) for part in parts])
    starts = _starts(lengths)
    rows, impacts = _joined(parts, "rows"), _joined(parts, "impacts")
    batches = np.array_split(entries, 1 + len(entries) // ENTRIES_AT_ONCE)
    positions = (spans(starts[batch], lengths[batch]) for batch in batches)
    taken_rows, taken_impacts = zip(*((rows[at], impacts[at]) for at in positions), strict=True)
    return _starts(lengths[entries]), np.concatenate(taken_rows), np.concatenate(taken_impacts)


def _starts(lengths: Ints) -> Ints:
    return narrowed(np.pad(lengths, (1, 0)).cumsum())


def _joined(parts: Sequence[Index], field: str) -> Any:
    return np.concatenate([getattr(part, field) for part in parts])
