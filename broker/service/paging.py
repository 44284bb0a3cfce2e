"""Going on from one page of results to the next, with no repeats and no gaps.

A merged page takes hits from anywhere on a database's page, so an offset cannot say what is left.
The next page asks again for each database page that was not used up, and drops what was shown.
"""

from collections.abc import Iterator, Sequence

from broker.api.search import Matches
from broker.search.merging import MergedPage
from broker.search.plan import Plan
from broker.service.cursor import Cursor, Place
from broker.service.fanout import Lane
from probes.records import Query

#: These two bound the cursor, which has to fit in a URL.
DEEPEST_HIT = 1000
MOST_PLACES = 300


def resumed_lanes(cursor: Cursor, plan: Plan, limit: int) -> Iterator[Lane]:
    phrases, excluded = plan.question.phrases, plan.question.excluded
    for place in cursor.places:
        if place.database in plan.scope.databases:
            words = cursor.queries[place.query]
            query = Query(words, phrases, excluded, place.limit, place.offset, place.cursor)
            yield Lane(
                place.database, query, min(limit, place.limit // 2), checksums=[place.previous]
            )


def next_cursor(
    earlier: Cursor | None, lanes: Sequence[Lane], page: MergedPage, total: Matches
) -> Cursor | None:
    count = len(page.hits) + (earlier.count if earlier else 0)
    has_more = page.unfinished or any(lane.status == "ok" and not lane.exhausted for lane in lanes)
    if not has_more or count >= DEEPEST_HIT:
        return None
    promise = {answer: rank for rank, answer in enumerate(page.unfinished)}
    queries: dict[tuple[str, ...], int] = {}
    places: list[tuple[int, Place]] = []
    for lane in lanes:
        left = [n for n, answer in enumerate(lane.answers) if answer in promise]
        if left:
            answer = lane.answers[left[0]]
            query, previous, rank = answer.query, lane.checksums[left[0]], promise[answer]
        elif lane.exhausted:
            continue
        else:
            query, previous, rank = (
                lane.query,
                lane.checksums[-1],
                -1 if lane.answers else len(promise),
            )
        words = queries.setdefault(query.words, len(queries))
        places.append(
            (rank, Place(lane.database, words, query.limit, query.offset, query.cursor, previous))
        )
    places.sort(key=lambda ranked: ranked[0])
    shown = page.shown | earlier.shown if earlier else page.shown
    return Cursor(list(queries), [place for _, place in places[:MOST_PLACES]], shown, count, total)


def count_matches(earlier: Cursor | None, lanes: Sequence[Lane], page: MergedPage) -> Matches:
    """Exact if every hit has been seen, or if one database gave an exact count and was believed."""
    seen = len(page.hits) + (earlier.count if earlier else 0)
    if not page.unfinished and all(lane.exhausted and lane.status == "ok" for lane in lanes):
        return Matches(seen, "exact")
    if earlier:
        return Matches(max(seen, earlier.total.count), earlier.total.kind)
    counts: dict[str, int] = {}
    exact = len(lanes) == 1 and bool(lanes[0].answers) and lanes[0].status == "ok"
    for lane in lanes:
        if lane.answers:
            total = lane.answers[0].page.total
            read = sum(len(answer.page.documents) for answer in lane.answers)
            kept = len(lane.candidates) / max(1, read)
            count = round(max(read, total.count if total else 0) * kept)
            counts[lane.database] = max(count, counts.get(lane.database, 0))
            exact &= (
                total is not None
                and total.kind == "exact"
                and not lane.query.phrases + lane.query.excluded
            )
    exact &= all(len(hit.copies) == 1 for hit in page.hits)
    return Matches(max(seen, sum(counts.values())), "exact" if exact else "estimate")
