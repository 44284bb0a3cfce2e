from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from broker.arrays import pack, unpack
from broker.counts import TermCounts

collections = st.lists(
    st.lists(st.sampled_from(["a", "b", "c", "d", "東京"]), max_size=6), max_size=4
)
seeded = settings(derandomize=True, max_examples=50, deadline=None)


def bags(terms, matrix):
    return [+Counter(dict(zip(terms, row, strict=True))) for row in matrix.toarray()]


@seeded
@given(st.lists(collections, max_size=3))
def test_stacking_and_storing_keep_every_document(parts):
    stacked = unpack(pack(TermCounts.stack([TermCounts.tally(p) for p in parts])), TermCounts)
    assert bags(stacked.terms, stacked.matrix) == [Counter(d) for part in parts for d in part]


@seeded
@given(collections)
def test_aligning_keeps_only_the_terms_of_the_other_vocabulary(documents):
    aligned = TermCounts.tally(documents).aligned({"c": 0, "z": 1, "a": 2})
    assert bags("cza", aligned) == [Counter(t for t in d if t in "ac") for d in documents]
