from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.classify.records import Categories, Classification
from broker.search.index import build_index
from broker.search.joining import join_indexes
from tests.support.subjects import profile_of

TEXTS = st.lists(st.sampled_from(["ash", "elm", "fir", "oak", "yew"]), max_size=5).map(" ".join)
PART = st.dictionaries(st.sampled_from("abcde"), st.lists(TEXTS, max_size=4))


def index_of(samples):
    profiles = [profile_of(name, texts) for name, texts in samples.items()]
    placements = [np.array([len(text) for text in texts], int) for texts in samples.values()]
    return build_index(profiles, [Classification(Categories([], []), p) for p in placements])


def contents(index):
    """Everything in an index, without the order of its terms."""
    postings = [
        (index.rows[start:end].tolist(), index.impacts[start:end].tolist())
        for start, end in pairwise(index.entry_starts)
    ]
    entries = list(zip(index.holders.tolist(), index.shares.tolist(), postings, strict=True))
    spans = (entries[start:end] for start, end in pairwise(index.term_starts))
    arrays = index.sizes, index.sampled, index.lengths, index.norms.round(9), index.placements
    by_term = dict(zip(index.terms, spans, strict=True))
    return by_term, index.names, index.snippets, [array.tolist() for array in arrays]


@settings(derandomize=True, deadline=None)
@given(st.lists(PART, min_size=1, max_size=3), st.sets(st.sampled_from("abcde"), max_size=2))
def test_joined_index_equals_one_built_from_the_latest_samples(parts, removed):
    latest = {name: texts for part in parts for name, texts in part.items()}
    wanted = {name: latest[name] for name in sorted(latest.keys() - removed)}
    joined = join_indexes(list(map(index_of, parts)), list(wanted))
    assert contents(joined) == contents(index_of(wanted))
