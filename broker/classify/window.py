"""Best-first descent of the taxonomy, with the possibility window at each node (section 3.3)."""

import heapq
from typing import NamedTuple

import numpy as np

from broker.arrays import Bools, Floats
from broker.classify.method import Method
from broker.taxonomy.tree import ROOT, Taxonomy


class Posteriors(NamedTuple):
    """By position in the taxonomy."""

    #: For the category itself: zero for an inner node with no examples of its own.
    own: Floats
    #: For the category with all that lies below it.
    branch: Floats
    #: Whether rivals exclude each other, so that their posteriors are to be scaled to sum to one.
    exclusive: bool = True


class Descent(NamedTuple):
    #: The categories at which the descent ended, best first.
    reached: list[int]
    #: How many categories were compared.
    visited: int


def within_window(posteriors: Floats, width: float) -> Bools:
    """Mark the classes whose posterior is within a factor 1 + width of the best (Eq. 7, 8)."""
    return posteriors * (1 + width) >= float(posteriors.max())


def winners(posteriors: Floats, method: Method, width: float) -> Bools:
    match method.assignment:
        case "window":
            chosen = within_window(posteriors, width)
        case "threshold":
            chosen = posteriors >= min(method.threshold, posteriors.max())
        case "top-k":
            chosen = np.argsort(np.argsort(-posteriors, kind="stable")) < method.top_k
    return chosen & (posteriors > 0)


def descend(taxonomy: Taxonomy, posteriors: Posteriors, method: Method, width: float) -> Descent:
    def chosen(scores: Floats) -> list[tuple[int, float]]:
        if posteriors.exclusive:
            scores = scores / (scores.sum() or 1)
        return [(at, scores[at]) for at in np.flatnonzero(winners(scores, method, width)).tolist()]

    if method.flat:
        ranked = sorted(chosen(posteriors.own), key=lambda winner: -winner[1])
        leaves = sum(not below for below in taxonomy.children.values())
        return Descent([category for category, _ in ranked], leaves)

    frontier, reached, visited = [(-1.0, ROOT)], [], 0
    while frontier:
        rank, node = heapq.heappop(frontier)
        children = taxonomy.children[node]
        visited += len(children)
        # A node's own examples compete with its children, and come last.
        own = 0 if node == ROOT else posteriors.own[node]
        found = chosen(np.append(posteriors.branch[children], own)) if children else []
        below = [(rank * score, children[at]) for at, score in found if at < len(children)]
        for child in below:
            heapq.heappush(frontier, child)
        if not below and node != ROOT:
            reached.append(node)
    return Descent(reached, visited)
