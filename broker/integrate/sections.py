"""The tree that the source's categories form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

#: What catalogs put between a path's levels. A later mark may be part of a name, as in "I/O".
LEVEL_MARKS = (">", "»", "::", "|", "\\", "/")


def level_mark(categories: Iterable[str]) -> str:
    written = "\n".join(categories)
    return next((mark for mark in LEVEL_MARKS if mark in written), LEVEL_MARKS[0])


def sections(categories: Sequence[str]) -> list[str]:
    """The top-level category above each one."""
    mark = level_mark(categories)
    return [category.partition(mark)[0].strip() for category in categories]


def merge_small(categories: Sequence[str], least: int) -> list[str]:
    """Each item's category, once those with under `least` items have joined their parents."""
    sizes = Counter(categories)
    mark = level_mark(sizes)
    by_depth: defaultdict[int, set[str]] = defaultdict(set)
    for category in sizes:
        by_depth[category.count(mark)].add(category)
    moves: list[tuple[str, str]] = []
    for depth in range(max(by_depth, default=0), 0, -1):
        for category in by_depth[depth]:
            if sizes[category] < least:
                parent = category.rpartition(mark)[0].rstrip()
                sizes[parent] += sizes[category]
                by_depth[depth - 1].add(parent)
                moves.append((category, parent))
    ends: dict[str, str] = {}
    for category, parent in reversed(moves):
        ends[category] = ends.get(parent, parent)
    return [ends.get(category, category) for category in categories]
