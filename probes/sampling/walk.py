"""Sampling any engine, one word at a time: from a document to one of its words, and on to its hits."""

import math
from random import Random

from probes.sampling.interview import Survey
from probes.statistics import Catch

#: The commonest of this many words of a document is asked: rare ones bring few and alike hits.
WORDS_COMPARED = 4
#: The database is exhausted when this many queries in a row bring nothing new.
FRUITLESS_QUERIES = 8
#: Pages are planned for this share of their hits to be new.
EXPECTED_YIELD = 0.5


async def walk(survey: Survey, random: Random) -> list[Catch]:
    """Ask words until a budget ends or nothing new comes; what each word caught."""
    interview = survey.interview
    catches: list[Catch] = []
    asked: set[str] = set()
    fruitless = 0
    cursors: list[tuple[str, int, str]] = []
    while survey.can_go_on and fruitless < FRUITLESS_QUERIES:
        if not (term := _next_term(survey, asked, random)):
            break
        asked.add(term)
        word, known = survey.word[term], len(survey.documents)
        planned = survey.readable / (interview.requests + interview.requests_left) / EXPECTED_YIELD
        needed = survey.room / interview.requests_left / EXPECTED_YIELD
        small = survey.most_hits <= survey.readable / 2
        limit = interview.page_size if small else math.ceil(max(planned, needed))
        limit = min(limit, interview.page_size, survey.room)
        offset = _random_offset(survey, _expected_hits(survey, term), limit, random)
        page = await survey.page((word,), limit, offset)
        if offset and not (page and page.documents):
            hits = page.total.count if page and page.total else 0
            offset = _random_offset(survey, hits if hits <= offset else 0, limit, random)
            page = await survey.page((word,), limit, offset)
        if page:
            catches.append(Catch(term, [hit.id for hit in page.documents], survey.counts.get(word)))
            fruitless = fruitless + 1 if len(survey.documents) == known else 0
    return catches


def _next_term(survey: Survey, asked: set[str], random: Random) -> str | None:
    documents = list(survey.terms.values())
    for terms in random.sample(documents, len(documents)):
        if fresh := [term for term in terms if term not in asked and survey.is_askable(term)]:
            return max(random.choices(fresh, k=WORDS_COMPARED), key=survey.holders.__getitem__)
    return None


def _expected_hits(survey: Survey, term: str) -> int:
    """A guess at a term's hit count, from how the counts so far compare with the documents read."""
    held = sum(survey.holders[survey.term(word)] for word in survey.counts)
    scale = sum(survey.counts.values()) / held if held else 1
    return int(max(scale * (survey.holders[term] - 1), survey.holders[term]))


def _random_offset(survey: Survey, hits: int, limit: int, random: Random) -> int:
    """Top hits are short documents that dwell on the word, so any page is as good as the first."""
    pages = math.ceil(min(hits, 10_000) / limit)
    return random.randrange(pages) * limit if pages and survey.obeys_offset else 0
