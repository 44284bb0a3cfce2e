"""The steps of sampling, each falling back on the next: shortcuts, a net, a walk."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

from msgspec.structs import replace

from probes.caps import LARGEST_TOTAL, cap_documents
from probes.errors import RemoteError
from probes.records import Probe, Query, Sample, Total
from probes.remote import Remote
from probes.sampling.first_words import find_first_words
from probes.sampling.interview import Interview, Survey
from probes.sampling.net import DEEPEST_OFFSET, Net, cast_net, draw_evenly, read_whole
from probes.sampling.walk import walk
from probes.statistics import Catch, size_by_counts, size_by_recapture

#: Distinct documents read, over the budget of those kept: by sampling, and with probes too.
READ_BY_SAMPLING = 1.25
READ_IN_ALL = 1.5
#: The share of the budget read from each page while a query is still being sought.
GLIMPSE_SHARE = 1 / 25
#: How many of the commonest words are counted: with a request each, or all in one request.
WORDS_COUNTED_SINGLY = 8
WORDS_COUNTED_AT_ONCE = 200


async def sample(
    remote: Remote,
    *,
    words: Callable[[str], list[str]],
    term: Callable[[str], str],
    first_words: Sequence[str] = (),
    progress: Callable[[float], None] | None = None,
    reserve: int = 0,
) -> Sample:
    """Sample a database within its budgets, or raise a RemoteError that says why not.

    `words` splits a text and `term` stems a word ("" for a stop word). `first_words` are tried
    beside common ones. `reserve` requests, at most half the budget, are left for `probe`.
    """
    budget = remote.dialect.source.sampling
    interview = Interview(remote, budget.requests - min(reserve, budget.requests // 2))

    def report() -> None:
        if progress:
            progress(len(survey.documents) / max(survey.readable, len(survey.documents)))

    survey = Survey(interview, int(budget.documents * READ_BY_SAMPLING), words, term, report)
    return await _Sampler(survey, budget.documents, first_words).run()


class _Sampler:
    def __init__(self, survey: Survey, wanted: int, hints: Sequence[str]) -> None:
        self.survey, self.wanted, self.hints = survey, wanted, hints
        self.interview, self.dialect = survey.interview, survey.interview.remote.dialect
        # An unchanged database gives the same sample, and so keeps its categories.
        self.random = Random(self.dialect.source.name)
        self.size: int | None = None
        self.net: Net | None = None
        self.catches: list[Catch] = []

    async def run(self) -> Sample:
        survey = self.survey
        self.size = await self.interview.shortcut(self.dialect.size())
        fair = await self._draw_by_shortcut()
        if not (fair and self.size):
            fair = await self._draw_by_searching(fair)
        size = self._size()
        rest = [i for i in survey.documents if i not in set(fair)]
        kept = [*self._shuffled(fair), *self._shuffled(rest)][: self.wanted]
        if size.count > len(kept) or self._has_snippets():
            await self._count_common_words()
        return Sample(
            documents=[survey.documents[i] for i in kept],
            size=size,
            frequencies=self._frequencies(size),
            requests=self.interview.requests,
            snippets=self._has_snippets(),
            read=len(survey.documents),
        )

    def _shuffled(self, ids: list[str]) -> list[str]:
        return self.random.sample(ids, len(ids))

    async def _draw_by_shortcut(self) -> list[str]:
        survey, enough = self.survey, min(self.wanted, self.size or self.wanted)
        while len(survey.documents) < enough and survey.can_go_on:
            known, count = len(survey.documents), min(self.interview.page_size, survey.room)
            shortcut = self.dialect.random_documents(count, self.random.getrandbits(31), self.size)
            survey.read(cap_documents(await self.interview.shortcut(shortcut) or [], count))
            if len(survey.documents) == known:
                break
        return list(survey.documents)

    async def _draw_by_searching(self, fair: list[str]) -> list[str]:
        survey = self.survey
        glimpse = min(math.ceil(self.wanted * GLIMPSE_SHARE), self.interview.page_size)
        first = await find_first_words(survey, self.hints, glimpse)
        if self.dialect.match == "any" and (self.size or 0) <= DEEPEST_OFFSET:
            self.net = await cast_net(survey, first, glimpse)
        net = self.net
        if net and not net.may_be_capped and net.hits <= DEEPEST_OFFSET:
            if net.hits <= self.wanted and await read_whole(survey, net):
                return list(survey.documents)
            if fair := fair or await draw_evenly(survey, net, self.wanted, self.random):
                return fair
        self.catches = await walk(survey, self.random)
        return fair

    def _size(self) -> Total:
        survey, net = self.survey, self.net
        least = max(len(survey.documents), survey.most_hits)
        if self.size and len(survey.documents) <= self.size <= LARGEST_TOTAL:
            return Total(self.size)
        if net and not net.may_be_capped:
            return Total(least, "estimate")
        estimate = None if self._has_snippets() else size_by_counts(self.catches, survey.terms)
        return Total(max(round(estimate or size_by_recapture(self.catches)), least), "estimate")

    def _has_snippets(self) -> bool:
        return self.survey.texts_vary

    async def _count_common_words(self) -> None:
        survey = self.survey
        common = [t for t, _ in survey.holders.most_common(WORDS_COUNTED_AT_ONCE)]
        words = [survey.word[term] for term in common if survey.is_askable(term)]
        if counts := await self.interview.shortcut(self.dialect.frequencies(words)):
            survey.counts |= counts
        elif survey.most_hits:
            uncounted = [word for word in words if word not in survey.counts]
            for word in uncounted[: max(WORDS_COUNTED_SINGLY - len(survey.counts), 0)]:
                await survey.page((word,), 1)

    def _frequencies(self, size: Total) -> dict[str, int]:
        return {word: hits for word, hits in self.survey.counts.items() if 0 < hits <= size.count}


async def probe(remote: Remote, sample: Sample, queries: Sequence[tuple[str, ...]]) -> Sample:
    """The sample with the answers to as many of the queries as its budgets still allow.

    Probes only refine a good sample, so a database that fails now just ends them.
    """
    if sample.size.count <= len(sample.documents):
        return sample
    budget = remote.dialect.source.sampling
    interview = Interview(remote, budget.requests - sample.requests)
    known = {document.id for document in sample.documents}
    readable = int(budget.documents * READ_IN_ALL)
    room = readable - max(sample.read, len(known))
    queries = queries[: max(interview.requests_left, 0)]
    probes, frequencies = list(sample.probes), dict(sample.frequencies)
    with suppress(RemoteError):
        for position, words in enumerate(queries):
            if room <= 0:
                break
            limit = min(math.ceil(room / (len(queries) - position)), interview.page_size)
            if page := await interview.page(Query(words, limit=limit)):
                probes.append(Probe(words, page))
                new = {document.id for document in page.documents} - known
                known, room = known | new, room - len(new)
                if len(words) == 1 and page.total and page.total.kind == "exact":
                    frequencies[words[0]] = page.total.count
    requests = sample.requests + interview.requests
    return replace(
        sample, probes=probes, frequencies=frequencies, requests=requests, read=readable - room
    )
