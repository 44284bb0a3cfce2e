"""Sampling an engine that takes any word of a query: cast one net, then draw evenly from it.

A *net* is a query of so many common words that nearly every document matches. Its hit count is
then the size, and pages spread evenly over its ranking are a fair draw, however the engine ranks.
"""

import heapq
import math
from collections import defaultdict
from random import Random
from typing import NamedTuple

from probes.records import Page
from probes.sampling.interview import Survey

MOST_WORDS = 100
WORDS_PER_CAST = 20
#: A net is wide enough when a cast adds no more than this share of hits.
SETTLED_GROWTH = 0.01
#: How much less a document counts for each word of the net that it already holds.
HELD_DISCOUNT = 0.5
#: More pages give a fairer draw, since neighbours in a ranking are alike.
PAGES_PER_DRAW = 30
#: Many engines refuse to page deeper, and the others work hard to.
DEEPEST_OFFSET = 10_000


class Net(NamedTuple):
    words: tuple[str, ...]
    hits: int
    #: Whether `hits` may be the engine's cap on counts, and not the number of matches.
    may_be_capped: bool


async def cast_net(survey: Survey, first: tuple[str, ...], glimpse: int) -> Net | None:
    """Widen a query until its count settles. None if counts are absent or words do not add up."""
    terms = [term for term in dict.fromkeys(map(survey.term, first)) if survey.holders[term]]
    # Function words have no term here, but where the engine indexes them they match the most.
    function_words = tuple(word for word in first if not survey.term(word))
    net, hits = None, survey.most_hits
    while hits and len(terms) < MOST_WORDS and survey.can_go_on:
        added = _best_cover(survey, terms, min(WORDS_PER_CAST, MOST_WORDS - len(terms)))
        if net and not added:
            break
        terms += added
        words = function_words + tuple(survey.word[term] for term in terms)
        limit = survey.interview.page_size if hits <= survey.readable else glimpse
        # The last hits are those barely caught, whose words lead to those not yet caught.
        last = max(min(hits, DEEPEST_OFFSET) // limit - 1, 0) * limit
        page = await survey.page(words, limit, last)
        if not (page and page.total) or page.partial or page.total.count < hits / 2:
            break
        count = page.total.count
        stuck_on_round_number = count == hits and count % 100 == 0
        if not net or count >= net.hits:
            net = Net(words, count, page.total.kind == "at_least" or stuck_on_round_number)
        if net.may_be_capped or (len(terms) > len(added) and count <= hits * (1 + SETTLED_GROWTH)):
            break
        hits = count
    return net


def _best_cover(survey: Survey, chosen: list[str], count: int) -> list[str]:
    """The terms that do the most for documents that hold few of those chosen (lazy greedy)."""
    held = set(chosen)
    need = {i: HELD_DISCOUNT ** len(held.intersection(terms)) for i, terms in survey.terms.items()}
    common = [term for term, _ in survey.holders.most_common(MOST_WORDS * 4) if term not in held]
    candidates = set(filter(survey.is_askable, common))
    holders = defaultdict(list)
    for i, terms in survey.terms.items():
        for term in candidates.intersection(terms) if need[i] < 1 else terms:
            holders[term].append(i)

    def loss(term: str) -> float:
        return -sum(map(need.__getitem__, holders[term]))

    heap = sorted((loss(term), term) for term in holders)
    added: list[str] = []
    while heap and len(added) < count:
        _, term = heapq.heappop(heap)
        if heap and (current := loss(term)) > heap[0][0]:
            heapq.heappush(heap, (current, term))
        elif survey.is_askable(term):
            added.append(term)
            for i in holders[term]:
                need[i] *= HELD_DISCOUNT
    return added


async def read_whole(survey: Survey, net: Net) -> bool:
    """Page through every hit, by offset or by cursor. False if the engine does not let it."""
    seen: set[str] = set()
    offset, cursor = 0, None
    while len(survey.documents) < net.hits or survey.room:
        page = await survey.page(net.words, survey.interview.page_size, offset, cursor)
        if not page or seen.issuperset(_ids(page)):
            break
        seen.update(_ids(page))
        if not offset:
            _learn_page_size(survey, page, net)
        offset, cursor = offset + survey.interview.page_size, page.cursor
        if offset >= net.hits:
            return True
    return len(survey.documents) >= net.hits


async def draw_evenly(survey: Survey, net: Net, wanted: int, random: Random) -> list[str]:
    """Ids from one page in each of equal stretches of the ranking; none if paging fails."""
    interview = survey.interview
    pages = max(min(PAGES_PER_DRAW, interview.requests_left * 2 // 3), 1)
    limit = min(math.ceil(wanted / pages), interview.page_size)
    slots = math.ceil(net.hits / limit)
    pages = min(math.ceil(wanted / limit), slots)
    order = [random.randrange(slots * i // pages, slots * (i + 1) // pages) for i in range(pages)]
    # Shuffled, so that the draw is still fair if a budget ends it early.
    random.shuffle(order)
    drawn: dict[str, None] = {}
    misses = 0
    for slot in order:
        if not interview.requests_left or (not survey.room and net.hits > survey.readable):
            break
        page = await survey.page(net.words, limit, slot * limit)
        misses += not (page and page.documents)
        if not survey.obeys_offset or misses > 2 + len(drawn) // limit // 4:
            return []
        drawn.update(dict.fromkeys(_ids(page) if page else ()))
    return list(drawn)


def _learn_page_size(survey: Survey, first: Page, net: Net) -> None:
    if len(first.documents) < min(survey.interview.page_size, net.hits):
        survey.interview.page_size = len(first.documents)


def _ids(page: Page) -> list[str]:
    return [document.id for document in page.documents]
