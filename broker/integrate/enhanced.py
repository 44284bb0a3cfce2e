"""The enhanced algorithm (Eq. 5), with the trust in source categories estimated from the data."""

from collections.abc import Sequence

import numpy as np

from broker.arrays import Floats, Ints

#: Stands for "no source category" among the numbered ones.
NONE = -1
TRUSTS = np.linspace(0, 0.95, 20)


def numbered(names: Sequence[str | None]) -> tuple[list[str], Ints]:
    """The distinct names, and each item's position among them or NONE."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(filter(None, names)))}
    return list(positions), np.array([positions.get(name or "", NONE) for name in names], np.int32)


def enhance(posteriors: Floats, own_categories: Sequence[str | None]) -> Floats:
    """Turn Pr(C | d) into Pr(C | d, S), for rows of calibrated posteriors that sum to one."""
    _, sources = numbered(own_categories)
    enhanced = posteriors.copy()
    overall = posteriors.mean(axis=0) + 1e-9
    for source in range(sources.max(initial=NONE) + 1):
        members = sources == source
        own = current = posteriors[members]
        if len(own) < 2:
            continue
        for _ in range(5):
            lift = (current.sum(axis=0) - current + overall) / len(own) / overall
            fit = (own * lift).sum(axis=1)
            trust = TRUSTS[np.log(1 + np.outer(TRUSTS, fit - 1)).sum(axis=1).argmax()]
            current = own * (1 - trust + trust * lift)
            current /= current.sum(axis=1, keepdims=True)
        enhanced[members] = current
    return enhanced
