import random

import pytest

from probes.statistics import Catch, estimate_size, size_by_recapture

TERMS = [f"term{i}" for i in range(60)]


def test_chao_estimator_matches_its_formula_by_hand():
    # 9 seen; 5 of them once and 3 twice: 9 + 5 * 4 / (2 * 4)
    assert size_by_recapture([1, 1, 1, 1, 1, 2, 2, 2, 4]) == 11.5


@pytest.mark.parametrize(
    ("size", "shown", "counts"),
    [(200, 10, True), (20_000, 10, True), (1500, 3, True), (1000, 10, False)],
    ids=["mostly recaptured", "vast", "snippets", "no counts"],
)
def test_size_of_a_known_population_is_recovered(size, shown, counts):
    rng = random.Random(size)
    documents = {str(i): rng.sample(TERMS, 10) for i in range(size)}
    catches, known = [], {}
    for term in TERMS:
        holders = [i for i, terms in documents.items() if term in terms]
        page = rng.sample(holders, 12)
        catches.append(Catch(term, page, len(holders) if counts else None))
        for i in page:
            known.setdefault(i, {term, *documents[i][:shown]})
    assert estimate_size(catches, known) == pytest.approx(size, rel=0.25)
