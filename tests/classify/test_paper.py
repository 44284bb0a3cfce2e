"""Yang and Zhang's equations and worked examples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from broker.classify.measures import Accuracy
from broker.classify.method import Method
from broker.classify.paper import PaperModel
from broker.classify.paper_training import cluster_prior, inferred_links, merged
from broker.classify.training import train
from broker.classify.window import Posteriors, descend, within_window
from tests.support.labelled import taxonomy_file
from tests.support.subjects import ANALYSER

WINDOWS, ORACLE = 0, 1
TREE = taxonomy_file(
    {"path": path} for path in ("a > a1", "a > a2", "a > a3", "b > b1", "b > b2", "c > c1")
).taxonomy
BRANCHES = {"a": 0.5, "a1": 0.1, "a2": 0.5, "a3": 0.4, "b": 0.4, "b1": 0.9, "b2": 0.1}
BRANCHES |= {"c": 0.1, "c1": 0.8}


def descent(method, width=0.6):
    branch = np.array([BRANCHES[category.label] for category in TREE.categories])
    own = branch * [not TREE.children[at] for at in range(len(TREE))]
    reached, visited = descend(TREE, Posteriors(own, branch), method, width)
    return [TREE.categories[at].label for at in reached], visited


def test_software_cluster_takes_the_least_of_linked_classes_and_the_greatest_of_the_rest():
    database, platform, programming = {WINDOWS: 0.4, ORACLE: 0.3}, {WINDOWS: 0.5}, {WINDOWS: 0.45}
    assert merged([(0, database), (0, platform), (2, programming)]) == {WINDOWS: 0.45, ORACLE: 0.3}
    assert merged([(0, database), (1, platform), (2, programming)])[WINDOWS] == 0.5


def test_software_cluster_has_the_prior_two_thirteenths():
    # The paper prints 0.2 beside this very sum.
    assert cluster_prior(np.array([0.3, 0.4, 0.3]), 10) == pytest.approx(2 / 13)


def test_three_right_of_six_assigned_and_five_true_gives_the_papers_e():
    true = {"computer", "software", "database", "Internet", "network"}
    assigned = {"computer", "software", "database", "platform", "programming", "science"}
    assert Accuracy.of(assigned, true) == pytest.approx((0.5, 0.6, 0.454), abs=1e-3)


def test_database_posterior_sums_term_probabilities_weighted_by_normalised_tf_icf():
    joint = csr_array(np.array([[0.5, 0.0], [0.25, 1.0]]))
    model = PaperModel(joint, joint, np.array([1.0, 4.0]), np.ones(2), by_document=False)
    counts = csr_array(np.array([[1.0, 1.0], [2.0, 0.0]]))  # tf·icf is (3, 4), of length 5
    [posteriors] = model.posteriors(TREE, counts, None, np.ones(2))
    assert posteriors.own == pytest.approx([0.6 * 0.5 + 0.8 * 0.25, 0.8])


@settings(derandomize=True)
@given(st.lists(st.integers(1, 1000), min_size=1), st.sampled_from([0, 0.25, 0.5, 1, 3]))
def test_window_is_equations_seven_and_eight(posteriors, width):
    best = max(posteriors)
    expected = [best / p <= 1 + width and p / best >= 1 - width for p in posteriors]
    assert within_window(np.array(posteriors), width).tolist() == expected


def test_descent_is_best_first_and_never_looks_below_a_rejected_node():
    assert descent(Method()) == (["b1", "a2", "a3"], 3 + 3 + 2)


def test_flat_search_compares_every_leaf():
    assert descent(Method(flat=True)) == (["b1", "c1"], 6)


def test_threshold_and_top_k_replace_the_window():
    assert descent(Method(assignment="threshold", threshold=0.45))[0] == ["a2"]
    assert set(descent(Method(assignment="top-k", top_k=2))[0]) == {"a2", "a3", "b1", "b2"}


def test_only_siblings_that_share_examples_are_linked():
    pairs = [["crop > wheat", "crop > grain", "ship"]] * 3 + [["crop > rice"]] * 3
    file = taxonomy_file({"text": f"text {n}", "categories": c} for n, c in enumerate(pairs))
    links = inferred_links(file.taxonomy, file.labels)
    paths = [{file.taxonomy.paths[end] for end in link} for link in links]
    assert paths == [{"crop > wheat", "crop > grain"}]


@pytest.mark.parametrize(("links", "expected"), [(True, 3 / 8), (False, 5 / 8)])
def test_a_declared_link_lowers_a_shared_term_in_the_parent(links, expected):
    file = taxonomy_file(
        [
            {"path": "crop > wheat", "links": ["oat"]},
            {"text": "farm farm farm farm wheat wheat", "categories": ["crop > wheat"]},
            {"text": "farm farm oat oat oat oat", "categories": ["crop > oat"]},
        ]
    )
    trained = train(file.taxonomy, file.counted(ANALYSER), method=Method("paper", links=links))
    prior = (1 + 1) / (2 + 1)
    assert trained.model.branches[trained.terms.index("farm"), 0] == pytest.approx(prior * expected)
