"""The experiments of Yang and Zhang's section 5, on their method."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from broker.classify.method import Method
from broker.evaluate.classification import Bench, Score
from broker.progress import progress

WIDTHS = 0.2, 0.4, 0.6, 0.8, 1, 2, 4
FEATURES = 25, 50, 100, 200, 1000, 3000


class Series(NamedTuple):
    """One setting is varied, with the others as in the paper's best run, or as `fixed` says."""

    experiment: str
    name: str
    varied: str
    values: Sequence[float]
    fixed: dict[str, Any]


SERIES = (
    Series("assignment", "window", "width", WIDTHS, {}),
    Series(
        "assignment",
        "threshold",
        "threshold",
        (0.05, 0.1, 0.2, 0.4, 0.6, 0.8),
        {"assignment": "threshold"},
    ),
    Series("assignment", "top-k", "top_k", (1, 2, 3), {"assignment": "top-k"}),
    Series("links", "with AND links", "features", FEATURES, {}),
    Series("links", "without", "features", FEATURES, {"links": False}),
    Series("search", "hierarchical", "width", WIDTHS, {}),
    Series("search", "flat", "width", WIDTHS, {"flat": True}),
    Series("posterior", "term-based", "features", FEATURES[1:4], {}),
    Series("posterior", "document-based", "features", FEATURES[1:4], {"posterior": "documents"}),
)


class Run(Struct, frozen=True):
    experiment: str
    series: str
    varied: str
    value: float
    scores: list[Score]


def run_experiments(bench: Bench) -> list[Run]:
    @cache
    def scores(method: Method) -> list[Score]:
        return bench.score(bench.train(method))

    points = [(series, value) for series in SERIES for value in series.values]
    runs = []
    for (experiment, name, varied, _, fixed), value in progress(
        points, "Repeating the experiments"
    ):
        method = replace(Method("paper", width=0.6), **fixed, **{varied: value})
        runs.append(Run(experiment, name, varied, value, scores(method)))
    return runs


def curves(runs: list[Run]) -> dict[str, dict[str, list[tuple[float, float]]]]:
    """E against the varied setting, by experiment and series."""
    found: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        found[run.experiment][run.series].append((run.value, run.scores[0].e))
        # Database size and breadth are the groups of one of the other experiments.
        if run.series == "with AND links":
            for score in run.scores:
                found["databases"][score.group].append((run.value, score.e))
    return found
