"""Agrawal and Srikant's algorithms, against their own example and theorems."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from broker.integrate.integration import integrate
from broker.integrate.items import Item
from broker.integrate.naive_bayes import NaiveBayes, best_smoothing
from broker.integrate.options import Options
from broker.integrate.sections import merge_small
from broker.integrate.weighting import Votes, best_weight, choices_by_weight, enhanced_scores
from tests.support.catalogs import KINDS, accuracy, aisles, filed_under, items

MASTER, TRUTH = items(800, "m"), items(800, "s")
ENHANCED = Options(method="enhanced")

#: Section 3.1: five products' probabilities of being a peripheral or a camera.
PRODUCTS = np.log([[0.1, 0.9], [0.2, 0.8], [0.2, 0.8], [0.2, 0.8], [0.9, 0.1]])


def votes_in_one_category(scores):
    sources = np.zeros(len(scores), int)
    return Votes(sources, scores.argmax(axis=1), scores.shape[1]).of(np.arange(len(scores)))


@pytest.mark.parametrize(
    ("weight", "peripheral"),
    [(1, [0.03, 0.06, 0.06, 0.06, 0.69]), (2, [0.01, 0.02, 0.02, 0.02, 0.36])],
)
def test_worked_example_gives_the_papers_tables(weight, peripheral):
    scores = enhanced_scores(PRODUCTS, votes_in_one_category(PRODUCTS), weight)
    assert softmax(scores, axis=1)[:, 0].round(2).tolist() == peripheral


def test_category_without_votes_gets_nothing_even_at_weight_zero():
    scores = np.log([[0.6, 0.4], [0.7, 0.3]])
    posteriors = softmax(enhanced_scores(scores, votes_in_one_category(scores), 0), axis=1)
    assert posteriors.tolist() == [[1, 0], [1, 0]]


def sweep(seed):
    """Random scores, their votes, and each item's category at many rising weights."""
    scores = np.random.default_rng(seed).normal(0, 3, (40, 6))
    votes = votes_in_one_category(scores)
    weights = [0, *np.geomspace(0.01, 1000, 80)]
    return (
        scores,
        votes,
        np.stack([enhanced_scores(scores, votes, w).argmax(1) for w in weights], 1),
    )


seeds = given(st.integers(0, 2**32))
quick = settings(derandomize=True, max_examples=25, deadline=None)


@quick
@seeds
def test_theorem_1_more_weight_only_moves_items_to_more_frequent_categories(seed):
    _, votes, choices = sweep(seed)
    steps = np.diff(np.take_along_axis(votes, choices, axis=1))
    assert steps.min() >= 0
    assert steps.max() > 0


@quick
@seeds
def test_theorem_2_an_item_is_right_in_at_most_one_interval_of_weights(seed):
    _, _, choices = sweep(seed)
    for truth in range(6):
        entries = np.diff((choices == truth).astype(int), prepend=0) == 1
        assert entries.sum(axis=1).max() <= 1


@quick
@seeds
def test_theorem_3_the_best_weight_is_never_worse_than_basic(seed):
    scores, votes, _ = sweep(seed)
    truths = (scores + np.random.default_rng(seed + 1).normal(0, 2, scores.shape)).argmax(axis=1)
    weight = best_weight(choices_by_weight(scores, votes), truths)
    enhanced = enhanced_scores(scores, votes, weight).argmax(axis=1)
    assert (enhanced == truths).sum() >= (scores.argmax(axis=1) == truths).sum()


def test_smallest_weight_wins_a_tie():
    # The fifth product turns into a camera from weight 2 on, so 3, 10, ... are all right.
    choices = choices_by_weight(PRODUCTS, votes_in_one_category(PRODUCTS))
    assert best_weight(choices[4:], np.array([1])) == 3


def test_naive_bayes_is_scikit_learns_for_text_times_that_for_attributes():
    random = np.random.default_rng(0)
    counts, labels = random.poisson(0.5, (60, 12)), np.arange(60) % 7 % 3
    family = np.repeat([0, 1], [8, 4])
    text = MultinomialNB(alpha=0.3).fit(counts[:, :8], labels)
    attributes = MultinomialNB(alpha=0.3).fit(counts[:, 8:], labels)
    expected = text.predict_joint_log_proba(counts[:, :8])
    expected += counts[:, 8:] @ attributes.feature_log_prob_.T
    model = NaiveBayes(csr_array(counts), labels, 3, family, 0.3)
    assert model.scores(csr_array(counts)) == pytest.approx(expected)


def test_little_smoothing_is_chosen_when_much_would_drown_small_categories():
    # Twenty small categories with a word each, a large one, and many words that nobody uses.
    labels = np.concatenate([np.arange(100) % 20, np.full(900, 20)])
    counts = csr_array((np.ones(1000), labels, np.arange(1001)), shape=(1000, 5000))
    assert best_smoothing(counts, labels, 21, np.zeros(5000, int)) < 0.1


def test_attribute_pairs_tell_apart_what_their_words_do_not():
    wide, tall = {"width": "big", "height": "small"}, {"width": "small", "height": "big"}
    master = [Item("1", "", "", wide, "tables"), Item("2", "", "", tall, "lamps")]
    source = [Item("a", attributes=tall), Item("b", attributes=wide)]
    placed = integrate(master, source, Options(method="basic"))
    assert [placement.category for placement in placed] == ["lamps", "tables"]


def test_answers_to_its_questions_tune_the_enhanced_algorithm():
    untuned = integrate(MASTER, aisles(TRUTH), ENHANCED)
    basic = integrate(MASTER, aisles(TRUTH), Options(method="basic"))
    assert [p.category for p in untuned] == [p.category for p in basic]
    heavy = integrate(MASTER, aisles(TRUTH), Options(method="enhanced", weight=1000))
    movable = {a.id for a, b in zip(basic, heavy, strict=True) if a.category != b.category}
    asked = {question.placement.id for question in untuned.questions()}
    assert len(asked) == 10
    assert asked <= movable
    tuned = untuned.answered({item.id: item.category for item in TRUTH if item.id in asked})
    assert accuracy(basic, TRUTH) < 0.8
    assert accuracy(tuned, TRUTH) > 0.95


def test_items_in_both_catalogs_are_the_tune_set():
    result = integrate(MASTER + TRUTH[:60], aisles(TRUTH), ENHANCED)
    assert result.summary().counts["confirmed"] == 60
    assert result.summary().tuned["tune items"] > 0
    assert accuracy(result, TRUTH) > 0.95


def test_each_section_gets_the_weight_that_suits_it():
    tidy = [f"tidy > {KINDS.index(item.category)}" for item in TRUTH[:400]]
    jumbled = [f"jumbled > {number // 40}" for number in range(400)]
    answers = {item.id: item.category for item in TRUTH[::3]}
    options = Options(method="enhanced", per_section=True)
    tuned = integrate(MASTER, filed_under(TRUTH, tidy + jumbled), options, answers).summary().tuned
    assert tuned["weight for tidy"] >= 3
    assert tuned["weight for jumbled"] <= 1


@pytest.mark.parametrize(
    ("categories", "merged"),
    [
        (["a > b", "a > c", "a > d", "a > d"], ["a", "a", "a > d", "a > d"]),
        (["a/b/c", "a/b/d", "a/e/f", "g"], ["a/b", "a/b", "a", "g"]),
        (["ICs > I/O", "ICs > A/D", ""], ["ICs", "ICs", ""]),
    ],
)
def test_small_categories_join_their_parents(categories, merged):
    assert merge_small(categories, 2) == merged


def test_merging_makes_use_of_categories_too_fine_to_vote_in():
    fine = filed_under(TRUTH, [f"{item.category} > {item.id}" for item in aisles(TRUTH)])
    apart = integrate(MASTER, fine, Options(method="enhanced", weight=10))
    merged = integrate(MASTER, fine, Options(method="enhanced", weight=10, merge_below=5))
    assert accuracy(apart, TRUTH) < 0.8
    assert accuracy(merged, TRUTH) > 0.95
