"""Generated databases. A third of a text's words are its subject's; all follow Zipf's law."""

import random
from collections.abc import Iterator

import numpy as np

from probes.records import Document

WORDS, TITLE_WORDS = 60, 6
SUBJECT_WORDS, COMMON_WORDS = 300, 30_000
#: Every tenth database is alone on its subject; the others share theirs with eight more.
GROUP = 10
# A word is its number in letters, since sampling asks for no word that has a digit.
PREFIX, DIGITS, LETTERS = "wo", "0123456789", "bcdfghjkmp"
_TO_LETTERS, _TO_DIGITS = str.maketrans(DIGITS, LETTERS), str.maketrans(LETTERS, DIGITS)


def subject_of(database: int) -> int:
    return database // GROUP * 2 + (database % GROUP == 0)


def word_numbers(database: int, count: int) -> np.ndarray:
    """A row for each of a database's documents."""
    rng = np.random.default_rng(database)
    own = (SUBJECT_WORDS ** rng.random((count, WORDS // 3))).astype(int)
    common = (COMMON_WORDS ** rng.random((count, WORDS * 2 // 3))).astype(int)
    return np.hstack([own + COMMON_WORDS + subject_of(database) * SUBJECT_WORDS, common])


def spelt(numbers: list[int]) -> str:
    return (PREFIX + f" {PREFIX}".join(map(str, numbers))).translate(_TO_LETTERS)


def numbers_in(text: str) -> list[int]:
    endings = (word.removeprefix(PREFIX) for word in text.translate(_TO_DIGITS).split())
    return [int(ending) for ending in endings if ending.isdecimal()]


COMMONEST_WORD = spelt([1])


def link(database: int, row: int) -> str:
    return f"https://db-{database}.example/{row}"


def document(database: int, row: int, numbers: np.ndarray) -> Document:
    words = numbers[row].tolist()
    title, text = spelt(words[:TITLE_WORDS]), spelt(words[TITLE_WORDS:])
    return Document(str(row), title, text, link(database, row))


def documents(database: int, count: int) -> list[Document]:
    numbers = word_numbers(database, count)
    return [document(database, row, numbers) for row in range(count)]


def known_items(databases: int, count: int, seed: int = 0) -> Iterator[tuple[str, str]]:
    """Queries without end, each with the link of the document that its five words came from."""
    rng = random.Random(seed)
    while True:
        database = rng.randrange(databases)
        numbers = word_numbers(database, count)
        for row in rng.sample(range(count), 10):
            words = numbers[row].tolist()
            chosen = rng.sample(words[:TITLE_WORDS], 3) + rng.sample(words[TITLE_WORDS:], 2)
            yield spelt(chosen), link(database, row)
