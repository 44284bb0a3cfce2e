"""The enhanced algorithm (Eq. 5), with the trust in source categories estimated from the data.

Pr(C | S) has two sources: what the name of S suggests, and where the other items of S seem to
belong. Each is trusted as far as it predicts an item's own text, which it has not seen. Labels that
are shuffled, or unrelated to the master, predict nothing, and so fade out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints

#: Stands for "no category" among numbered ones.
NONE = -1
#: The powers tried for what a name suggests.
NAME_TRUSTS = np.array([0, 0.25, 0.5, 1, 1.5], np.float32)
#: The part of a category that may go against its name, however well the name is trusted.
NAME_DOUBT = 0.05
#: The values tried for how many items' votes a name counts for.
CONCENTRATIONS = (1, 3, 10, 30, 100, 1e3, 1e6)
#: Eq. 5 takes an item's text to be independent of its source category. Items of one category
#: share words, and so errors, which would count twice at a power of 1.
PRIOR_POWER = 0.8
MIXTURE_STEPS = 20


class Priors(NamedTuple):
    #: Pr(C | S) for each item, from the name and the other items of S.
    shares: Floats
    #: For each item: the power given to the name, and the other items' part in `shares`.
    name_trust: Floats
    vote_trust: Floats


def numbered(names: Sequence[str | None]) -> tuple[list[str], Ints]:
    """The distinct names, and each item's position among them or NONE."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(filter(None, names)))}
    return list(positions), np.array([positions.get(name or "", NONE) for name in names], np.int32)


def enhance(posteriors: Floats, own_categories: Sequence[str | None]) -> Floats:
    """Turn Pr(C | d) into Pr(C | d, S), for rows of calibrated posteriors that sum to one."""
    names, sources = numbered(own_categories)
    if len(set(sources.tolist())) < 2:
        return posteriors
    overall = posteriors.mean(axis=0) + 1e-9
    unnamed = np.zeros((len(names), len(overall)), np.float32)
    priors = source_priors(normalised(posteriors / overall), sources, overall, unnamed)
    return normalised(posteriors * (priors.shares / overall) ** PRIOR_POWER)


def source_priors(likelihoods: Floats, sources: Ints, overall: Floats, names: Floats) -> Priors:
    """Estimate Pr(C | S).

    `likelihoods[d, c]` is proportional to Pr(d | C), `overall` is Pr(C) in the whole source, and
    `names[s, c]` is the log-likelihood of the name of source category `s`.
    """
    # A last, empty category serves the items that have NONE.
    names = np.vstack([names, np.zeros_like(overall)])
    labelled = np.flatnonzero(sources != NONE)
    members = csr_array(
        (np.ones(len(labelled), np.float32), (sources[labelled], labelled)),
        shape=(len(names), len(sources)),
    )
    suggested, name_trust = _from_names(likelihoods, sources, overall, names, members)
    by_name = suggested[sources]
    votes = normalised(likelihoods * by_name)
    others = np.maximum((members @ votes)[sources] - votes, 0)
    voters = others.sum(axis=1)
    fit_of_votes, fit_of_name = _fit(likelihoods, others), _fit(likelihoods, by_name)
    concentration = max(
        CONCENTRATIONS,
        key=lambda weight: np.log((fit_of_votes + weight * fit_of_name) / (voters + weight)).sum(),
    )
    shares = normalised(others + concentration * by_name)
    return Priors(shares, name_trust[sources], voters / (voters + concentration))


def _from_names(
    likelihoods: Floats, sources: Ints, overall: Floats, names: Floats, members: csr_array
) -> tuple[Floats, Floats]:
    """What each name suggests, and its trust: its own if it has many items, else the catalog's."""
    suggestions = softmax(np.log(overall) + NAME_TRUSTS[:, None, None] * names)
    suggestions = (1 - NAME_DOUBT) * suggestions + NAME_DOUBT * overall
    evidence = np.stack([members @ np.log(_fit(likelihoods, s[sources])) for s in suggestions], 1)
    trusts = softmax(evidence)
    for _ in range(MIXTURE_STEPS):
        trusts = softmax(evidence + np.log(trusts.mean(axis=0) + 1e-4))
    return np.einsum("st,tsc->sc", trusts, suggestions), trusts @ NAME_TRUSTS


def _fit(likelihoods: Floats, priors: Floats) -> Floats:
    """Pr(d | S), the denominator of Eq. 5."""
    fits: Floats = np.einsum("dc,dc->d", likelihoods, priors)
    return fits


def normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def softmax(scores: Floats) -> Floats:
    # The floor keeps denormal numbers, which are very slow, out of all that follows.
    return normalised(np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30)))
