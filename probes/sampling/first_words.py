"""Finding words that match in a database of which nothing is known, in whatever language."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from probes.errors import EmptyDatabaseError, MalformedReplyError, RemoteError
from probes.sampling.survey import Survey

ENGLISH = """new use data time year system the support information report library company study
based work results high number used including group service file research development people
market public water set general provides order state first program design test world product"""
#: A function word and a few common nouns of each language, since most engines drop the former.
OTHER_LANGUAGES = """de und и 的 の في है và και 있다 של และ ve się ja yang och je
jahr année año anno ano jaar год 中国 日本 عام भारत năm 한국 rok yıl tahun år vuosi
neue nouveau nuevo nuovo novo nieuwe время 使用 情報 جديد लिए người 사용 nowy yeni baru
système sistema система 系统 システム نظام 1 2 10 a"""
#: An engine that takes any word of a query is tried with this many at once.
WORDS_AT_ONCE = 40
#: It then gets single words too, in case it wants all words after all.
SINGLE_WORDS_AFTER_BATCHES = 30


async def find_first_words(survey: Survey, hints: Sequence[str], limit: int) -> tuple[str, ...]:
    """A query that matches. `hints` are words that other databases hold."""
    dialect = survey.interview.remote.dialect
    given = dialect.source.sampling.first_words
    english = ENGLISH.split()
    # English and the hints each get a turn for every turn of all the other languages.
    turns = zip_longest(english[3:], hints, OTHER_LANGUAGES.split())
    singles = [(word,) for word in dict.fromkeys([*given, *english[:3], *chain(*turns)]) if word]
    if dialect.match == "any":
        words = tuple(dict.fromkeys([*given, *english, *hints, *OTHER_LANGUAGES.split()]))
        batches = [words[i : i + WORDS_AT_ONCE] for i in range(0, len(words), WORDS_AT_ONCE)]
        for batch in batches[: survey.interview.requests_left // 2 + 1]:
            if (found := await _finds(survey, batch, limit)) is None:
                break
            if found:
                return batch
        else:
            del singles[len(given) + SINGLE_WORDS_AFTER_BATCHES :]
    for single in singles:
        if await _finds(survey, single, limit):
            return single
    raise _no_documents(survey)


async def _finds(survey: Survey, words: tuple[str, ...], limit: int) -> bool | None:
    """Whether the words find a document; None if the query fails."""
    if page := await survey.page(words, limit):
        return bool(page.documents)
    # With wrong fields, the queries that do match are the ones that fail.
    if isinstance(error := survey.interview.last_error, MalformedReplyError):
        raise error
    return None


def _no_documents(survey: Survey) -> RemoteError:
    interview = survey.interview
    if interview.last_error and not interview.answered:
        return interview.last_error
    check = f"`topicbroker check {interview.remote.source.name}`"
    if survey.most_hits:
        return EmptyDatabaseError(
            f"the database counts {survey.most_hits} hits, but none has a title or a text. "
            f"Correct fields.title and fields.text; {check} shows its reply."
        )
    return EmptyDatabaseError(
        f"no document was found in {interview.requests} requests for common words. If the database "
        f"is not empty, set sampling.first_words to words that it holds, or run {check}."
    )
