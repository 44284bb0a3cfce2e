"""The default method: the enhanced algorithm on a linear classifier, with no tune set."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from broker.arrays import Floats, Ints
from broker.integrate.enhanced import NONE, PRIOR_POWER, normalised, softmax, source_priors
from broker.integrate.features import FAMILY_WEIGHTS, Vocabulary, describe
from broker.integrate.items import Item, Progress, stage
from broker.integrate.linear import train
from broker.integrate.ranking import MOST_QUESTIONS, Ranking
from broker.integrate.task import Task
from broker.text import Analyser

MOST_WEIGHTS = 40_000_000
RARITY_POWER = 0.8
#: How far a feature is played down for being rarer in the source than in the master.
SHIFT_POWER = 0.0
#: How many times a category's name, and an answer, are shown for each time that an item is.
NAME_REPEATS = 10
ANSWER_REPEATS = 10
#: The log-likelihood that two categories gain from having the very same name.
SAME_NAME = 12.0
#: The classifier's scores keep some of the master's prior. This power of Pr(C) takes it out.
RESIDUAL_PRIOR = 0.4
#: Spread over all categories, so that no source category can overrule a clear text.
PRIOR_FLOOR = 0.1
#: The part of the log-odds that holds up in another catalog than the one trained on.
CONFIDENCE_SLOPE = 0.55


class Default:
    def __init__(self, task: Task, analyser: Analyser, progress: Progress) -> None:
        self._task = task
        examples = [*task.master, *map(_as_item, task.categories)]
        reading = len(examples) / (len(examples) + len(task.source))
        vocabulary = Vocabulary(
            examples, partial(describe, analyser=analyser), stage(progress, 0, reading)
        )
        source = vocabulary.count(task.source, bool, stage(progress, reading, 1))
        names = vocabulary.count(list(map(_as_item, task.source_categories)), bool)
        in_master = _frequencies([vocabulary.master])
        in_source = _frequencies([*source, *names])
        kept = _useful_features(in_master, in_source, MOST_WEIGHTS // len(task.categories))
        rates = in_master[kept] / len(examples)
        shift = np.minimum(1, in_source[kept] / len(task.source) / rates) ** SHIFT_POWER
        rarity = np.log1p(1 / rates) ** RARITY_POWER
        self._scales = (np.take(FAMILY_WEIGHTS, vocabulary.family[kept]) * rarity * shift).astype(
            "f"
        )
        self._examples = self._vectors(vocabulary.master[:, kept])
        self._names = self._vectors(vstack([block[:, kept] for block in names], "csr"))
        self._source = vstack([source.pop(0)[:, kept] for _ in range(len(source))], "csr")

    def rank(self, answers: Ints, progress: Progress) -> Ranking:
        task, ranking = self._task, Ranking.empty(self._task)
        training = min(0.9, max(0.2, 10 * len(task.labels) / (len(task.sources) + 1)))
        weights, sharpness = self._train(answers, stage(progress, 0, training))

        def likelihoods(rows: Ints) -> Floats:
            found = softmax(sharpness * (self._vectors(self._source[rows]) @ weights))
            answered = np.flatnonzero(answers[rows] != NONE)
            found[answered] *= 1e-6
            found[answered, answers[rows[answered]]] = 1
            return found

        shuffled = np.random.default_rng(0).permutation(len(task.sources))
        overall = normalised(likelihoods(shuffled[: task.block_size]).sum(axis=0) + 0.1)
        trusts = np.zeros(2)
        # A source category's items are judged together, or in random parts if they fill blocks.
        blocks = task.blocks(shuffled[task.sources[shuffled].argsort(kind="stable")])
        for done, rows in enumerate(blocks, 1):
            present, sources = np.unique(task.sources[rows], return_inverse=True)
            sources -= present[0] == NONE
            own = likelihoods(rows)
            names = self._name_scores(present[present != NONE], weights)
            priors = source_priors(own, sources, overall, names)
            boost = (priors.by_all + PRIOR_FLOOR / len(overall)) ** PRIOR_POWER
            posteriors = normalised(own * boost / overall**RESIDUAL_PRIOR)
            ranking.record(rows, posteriors, normalised(own * priors.by_name).max(axis=1))
            trusts += [trust[sources != NONE].sum() for trust in priors[2:]]
            progress(training + (1 - training) * done / len(blocks))
        _calibrate(ranking.probabilities)
        name_trust, vote_trust = (trusts / len(task.sources)).round(2).tolist()
        ranking.tuned.update({"trust in names": name_trust, "trust in categories": vote_trust})
        ranking.questions.extend(self._questions(ranking, answers))
        return ranking

    def _train(self, answers: Ints, progress: Progress) -> tuple[Floats, float]:
        task, answered = self._task, np.flatnonzero(answers != NONE)
        count = len(task.categories)
        items = vstack([self._examples, self._vectors(self._source[answered])], "csr")
        labels = np.concatenate([task.labels, np.arange(count), answers[answered]])
        # A name must not drown out a category's items when these are few.
        name_repeats = np.clip(len(task.labels) // count // 4, 2, NAME_REPEATS)
        repeats = np.repeat(
            [1, name_repeats, ANSWER_REPEATS], [len(task.labels), count, len(answered)]
        )
        return train(items, labels, repeats, count, progress)

    def _name_scores(self, source_categories: Ints, weights: Floats) -> Floats:
        """A name is classified like an item, and compared with the master's own names."""
        names, theirs = self._names[source_categories], self._examples[len(self._task.labels) :]
        scores: Floats = names @ weights + SAME_NAME * (names @ theirs.T).toarray()
        return scores

    def _vectors(self, present: csr_array) -> csr_array:
        """Rows of length one, in which a feature counts once however often it occurs."""
        scaled = csr_array(
            (self._scales[present.indices], present.indices, present.indptr), present.shape
        )
        scaled.data /= np.repeat(np.sqrt(scaled.power(2).sum(axis=1)), np.diff(scaled.indptr))
        return scaled

    def _questions(self, ranking: Ranking, answers: Ints) -> list[int]:
        """A typical item from each of the groups that are expected to hold the most errors."""
        task = self._task
        open_rows = np.flatnonzero((answers == NONE) & (task.twins == NONE))
        doubts = 1 - ranking.probabilities[open_rows, 0]
        links = task.sources[open_rows].astype(np.int64) * len(task.categories)
        _, groups = np.unique(links + ranking.categories[open_rows, 0], return_inverse=True)
        questions = []
        for group in np.argsort(-np.bincount(groups, doubts**2), kind="stable")[:MOST_QUESTIONS]:
            members = np.flatnonzero(groups == group)[: task.block_size]
            vectors, doubt = self._vectors(self._source[open_rows[members]]), doubts[members]
            reach = vectors @ (vectors.T @ doubt)
            questions.append(int(open_rows[members[(reach * doubt).argmax()]]))
        return questions


def _as_item(category: str) -> Item:
    return Item(category, text=category)


def _frequencies(blocks: list[csr_array]) -> Ints:
    """How many items hold each feature."""
    total = np.zeros(blocks[0].shape[1], np.int64)
    for block in blocks:
        np.add.at(total, block.indices, 1)
    return total


def _useful_features(in_master: Ints, in_source: Ints, most: int) -> Ints:
    """Only features that the source has: the classifier must not lean on the master's own idiom."""
    shared = np.flatnonzero(in_source)
    use = in_source[shared] * in_master[shared]
    return np.sort(shared[np.argsort(-use, kind="stable")[:most]])


def _calibrate(probabilities: Floats) -> None:
    """Lower the best category's odds, in place, and share what it loses among the others."""
    if probabilities.shape[1] > 1:
        best = probabilities[:, 0]
        rest = np.maximum(1 - best, probabilities[:, 1:].sum(axis=1))
        lowered = np.minimum(best, 1 / (1 + (rest / best) ** CONFIDENCE_SLOPE))
        probabilities[:, 1:] *= ((1 - lowered) / rest)[:, None]
        probabilities[:, 0] = lowered
