"""Sampling any engine a word at a time: from a document to one of its words, and on to its hits."""

import math
from random import Random

from probes.sampling.survey import DEEPEST_OFFSET, Survey
from probes.statistics import Catch

#: The commonest of this many words of a document is asked: rare ones bring few and alike hits.
WORDS_COMPARED = 4
#: The database is exhausted when this many queries in a row bring nothing new.
FRUITLESS_QUERIES = 8
#: Pages are sized for this share of their hits to be new.
EXPECTED_YIELD = 0.4


async def walk(survey: Survey, random: Random) -> list[Catch]:
    """Ask words until a budget ends or nothing new comes; what each word caught."""
    catches: list[Catch] = []
    asked: set[str] = set()
    fruitless = 0
    while survey.can_go_on and fruitless < FRUITLESS_QUERIES:
        if not (term := _next_term(survey, asked, random)):
            break
        asked.add(term)
        word, known, limit = survey.word[term], len(survey.documents), _limit(survey)
        offset = _random_offset(survey, _expected_hits(survey, term), limit, random)
        page = await survey.page((word,), limit, offset)
        if offset and not (page and page.documents):
            hits = survey.counts.get(word, 0)
            offset = _random_offset(survey, hits if hits <= offset else 0, limit, random)
            page = await survey.page((word,), limit, offset)
        if page:
            catches.append(Catch(term, [hit.id for hit in page.documents], survey.counts.get(word)))
            fruitless = fruitless + 1 if len(survey.documents) == known else 0
    return [c._replace(hits=None) if survey.may_be_cap(c.hits or 0) else c for c in catches]


def fairest_first(survey: Survey, ids: list[str], random: Random) -> list[str]:
    """A walk's documents in a random order that offsets its bias, for keeping the first ones.

    A document is reached through its words, so a long one is the likelier to be. Where only top
    hits can be read, the ranking's taste for short documents already makes up for that.
    """
    weighed = survey.obeys_offset and not survey.has_snippets

    def turn(i: str) -> float:
        return random.expovariate(1) * (len(survey.terms[i]) if weighed else 1)

    return sorted(ids, key=turn)


def _next_term(survey: Survey, asked: set[str], random: Random) -> str | None:
    documents = list(survey.terms.values())
    for terms in random.sample(documents, len(documents)):
        if fresh := [term for term in terms if term not in asked and survey.is_askable(term)]:
            return max(random.choices(fresh, k=WORDS_COMPARED), key=survey.holders.__getitem__)
    return None


def _limit(survey: Survey) -> int:
    """Small pages from many words are fairest, unless the database can be read whole."""
    interview = survey.interview
    planned = survey.readable / (interview.requests + interview.requests_left)
    needed = max(planned, survey.room / interview.requests_left) / EXPECTED_YIELD
    if 0 < survey.most_hits <= survey.readable / 2:
        needed = survey.room
    return survey.page_size(min(math.ceil(needed), survey.room))


def _expected_hits(survey: Survey, term: str) -> int:
    """A guess at a term's hit count, from how the counts so far compare with the documents read."""
    held = sum(survey.holders[survey.term(word)] for word in survey.counts)
    scale = sum(survey.counts.values()) / held if held else 1
    return int(max(scale * (survey.holders[term] - 1), survey.holders[term]))


def _random_offset(survey: Survey, hits: int, limit: int, random: Random) -> int:
    """Top hits are short documents that dwell on the word, so any page is as good as the first."""
    pages = math.ceil(min(hits, DEEPEST_OFFSET) / limit)
    return int(pages * random.random()) * limit if survey.obeys_offset else 0
