import random
from collections import Counter

import numpy as np
import pytest

from broker.errors import InvalidInputError
from broker.integrate import task
from broker.integrate.enhanced import enhance
from broker.integrate.integration import integrate
from broker.integrate.items import Item
from broker.integrate.options import Options
from tests.support.catalogs import KINDS, WORDS, accuracy, aisles, filed_under, items

MASTER, TRUTH = items(1600, "m"), items(2000, "s")
KIND = [item.category for item in TRUTH]


@pytest.fixture(scope="module")
def uncategorised():
    return integrate(MASTER, filed_under(TRUTH, [""] * len(TRUTH)))


@pytest.fixture(scope="module")
def categorised():
    return integrate(MASTER, aisles(TRUTH))


def test_matching_categories_halve_the_errors_without_a_tune_set(uncategorised, categorised):
    assert 1 - accuracy(categorised, TRUTH) < (1 - accuracy(uncategorised, TRUTH)) / 2


@pytest.mark.parametrize(
    "categories",
    [
        pytest.param(random.Random(0).sample(KIND, len(KIND)), id="shuffled"),
        pytest.param([f"country {n // 8 % 20}" for n in range(len(KIND))], id="orthogonal"),
        pytest.param(["cameras"] * len(KIND), id="single"),
        pytest.param([item.id for item in TRUTH], id="one for each item"),
        pytest.param([("", "misc")[n // 8 % 2] for n in range(len(KIND))], id="half missing"),
    ],
)
def test_useless_categories_cost_under_one_point(uncategorised, categories):
    result = integrate(MASTER, filed_under(TRUTH, categories))
    assert accuracy(result, TRUTH) > accuracy(uncategorised, TRUTH) - 0.01


def test_without_categories_it_comes_close_to_the_best_possible(uncategorised):
    def most_words(item):
        words = f"{item.title} {item.text}".split()
        return max(KINDS, key=lambda kind: sum(word in WORDS[kind] for word in words))

    ideal = np.mean([most_words(item) == item.category for item in TRUTH])
    assert accuracy(uncategorised, TRUTH) > ideal - 0.07


def test_names_that_mislead_are_not_believed(categorised):
    next_kind = dict(zip(KINDS, KINDS[1:] + KINDS[:1], strict=True))
    result = integrate(MASTER, filed_under(TRUTH, [next_kind[kind] for kind in KIND]))
    assert result.summary().tuned["trust in names"] < 0.1
    assert accuracy(result, TRUTH) > accuracy(categorised, TRUTH) - 0.01


def test_name_places_an_item_whose_text_says_nothing():
    mute = Item("x", "ZX-81", category="Camping > Tents")
    *_, placement = integrate(MASTER, [*TRUTH[:200], mute])
    assert placement.category == "tents"


def test_clear_text_outweighs_its_source_category():
    stray = Item("x", "", " ".join(WORDS["sofas"][:12]), category="aisle 0")
    *_, placement = integrate(MASTER, [*aisles(TRUTH[:400]), stray])
    assert placement.category == "sofas"


def test_part_numbers_are_placed_by_their_family():
    families = {"LM317": "regulators", "STM32F": "controllers", "1N40": "diodes"}
    master = [Item(f"{f}{n}", f"{f}{n}", category=c) for f, c in families.items() for n in range(9)]
    source = [Item(family, f"{family}77-TR") for family in families]
    assert [placement.category for placement in integrate(master, source)] == [*families.values()]


def test_nine_in_ten_items_given_about_point_nine_are_right():
    # The source is vaguer than the master, as another catalog's wording always is.
    truth = items(3000, "t", clarity=0.27)
    pairs = zip(integrate(MASTER, filed_under(truth, [""] * 3000)), truth, strict=True)
    right = [p.category == item.category for p, item in pairs if 0.85 <= p.confidence <= 0.95]
    assert len(right) > 50
    assert 0.85 <= np.mean(right) <= 0.98


def test_foreign_items_are_set_aside_and_their_category_is_proposed():
    wines = [Item(f"w{n}", "", word, category="wines") for n, word in enumerate(WORDS["wines"])]
    result = integrate(items(800, "m", 0.7), items(200, "s", 0.7) + wines)
    aside = {placement.id for placement in result if placement.status == "set aside"}
    assert aside == {item.id for item in wines}
    assert [proposal.source_category for proposal in result.summary().proposals] == ["wines"]


def test_item_that_fits_two_categories_is_listed_under_both():
    master = items(200, "m", clarity=1, kinds=["tents", "lamps"])
    master += [
        Item(f"{kind}{n}", "", "camping lantern", {}, kind)
        for kind in ("tents", "lamps")
        for n in range(30)
    ]
    [lantern, tent] = integrate(
        master, [Item("x", "", "camping lantern"), Item("y", "", master[0].text)]
    )
    assert {lantern.category, *lantern.also} == {"tents", "lamps"}
    assert lantern.status == "review"
    assert (tent.category, tent.also) == ("tents", [])


def test_one_answer_teaches_the_items_that_are_like_it():
    gadgets = [Item(f"g{n}", "Frobnicator", category="misc") for n in range(20)]
    before = integrate(MASTER, aisles(TRUTH[:200]) + gadgets)
    first = next(q.placement for q in before.questions() if q.source_category == "misc")
    answer = next(kind for kind in KINDS if kind != first.category)
    after = list(before.answered({first.id: answer}))[200:]
    assert Counter(placement.category for placement in after) == {answer: 20}
    assert [placement.id for placement in after if placement.status == "confirmed"] == [first.id]


def test_mapping_counts_every_item_once(categorised):
    expected = Counter(
        (i.category, p.category) for i, p in zip(aisles(TRUTH), categorised, strict=True)
    )
    links = categorised.mapping()
    assert {(link.source_category, link.category): link.items for link in links} == expected


def test_source_of_many_blocks_is_placed_as_well(monkeypatch, categorised):
    monkeypatch.setattr(task, "BLOCK_CELLS", 8 * 170)
    assert accuracy(integrate(MASTER, aisles(TRUTH)), TRUTH) > accuracy(categorised, TRUTH) - 0.02


def test_progress_rises_to_one():
    seen = []
    integrate(MASTER[:80], TRUTH[:20], progress=seen.append)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, pytest.approx(1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["default", "basic", "enhanced"])
@pytest.mark.parametrize("text", ["", "kettle"])
def test_smallest_catalogs_work(method, text):
    [placement] = integrate([Item("1", text, category="a")], [Item("x")], Options(method=method))
    assert (placement.id, placement.category) == ("x", "a")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], TRUTH), "master has no items"),
        ((MASTER, TRUTH[:1] * 2), "'s0' twice"),
        (([Item("m", "kettle")], TRUTH), "'m' has no category"),
        ((MASTER[:8], TRUTH[:8], Options(), {"s0": "tent"}), "Did you mean 'tents'"),
        ((MASTER, TRUTH, Options(weight=3)), "only the method 'enhanced'"),
        ((MASTER, TRUTH, Options(review_below=70)), "review_below"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        integrate(*arguments)


def test_doubtful_document_follows_the_others_of_its_own_category():
    posteriors = np.array([[0.4, 0.6]] + [[0.95, 0.05]] * 20 + [[0.05, 0.95]] * 20)
    assert enhance(posteriors, ["a"] * 21 + ["b"] * 20)[0].argmax() == 0
    assert enhance(posteriors, ["a"] * 41) == pytest.approx(posteriors)
    assert enhance(posteriors, [None] + ["a"] * 20 + ["b"] * 20)[0] == pytest.approx([0.4, 0.6])
