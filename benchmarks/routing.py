"""How the index and the CPU to route a query grow with the number of databases.

python -m benchmarks.routing [DATABASES ...]
"""

import sys
import time

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import pack
from broker.classify.records import Assignment, Categories, Classification
from broker.counts import TermCounts
from broker.profile import Profile
from broker.registration import Registration
from broker.search.index import build_index
from broker.search.question import Question
from broker.search.routing import Router
from broker.taxonomy.tree import Category, Taxonomy
from broker.text import analyser_for

SUBJECTS, DOCUMENTS, LENGTH, QUERIES = 500, 100, 50, 300
WORDS = np.array([f"w{number}" for number in range(300_000)], object)
RANDOM = np.random.default_rng(0)


def draw(subject: int, count: int) -> np.ndarray:
    """Words by Zipf's law: half from the language at large, and half from the subject."""
    ranks = (len(WORDS) ** RANDOM.random(count)).astype(int) + 20
    return (ranks + RANDOM.integers(2, size=count) * (subject + 1) * 577) % len(WORDS)


def profile(number: int) -> Profile:
    used, columns = np.unique(draw(number % SUBJECTS, DOCUMENTS * LENGTH), return_inverse=True)
    rows = np.arange(DOCUMENTS, dtype=np.int32).repeat(LENGTH)
    matrix = csr_array((np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))))
    terms = WORDS[used].tolist()
    return Profile(f"db-{number}", 2000, TermCounts(terms, matrix), terms, {}, False)


def measure(databases: int) -> None:
    taxonomy = Taxonomy([Category(str(subject), str(subject)) for subject in range(SUBJECTS)])
    profiles = [profile(number) for number in range(databases)]
    classifications = [
        Classification(
            Categories([Assignment(str(number % SUBJECTS), 1)], []),
            np.full(DOCUMENTS, number % SUBJECTS),
        )
        for number in range(databases)
    ]
    started = time.process_time()
    index = build_index(profiles, classifications)
    building = time.process_time() - started

    held = {name: c.categories for name, c in zip(index.names, classifications, strict=True)}
    router = Router(index, taxonomy, held, analyser_for())
    scope = router.scope({name: Registration(name=name, kind="json", url="-") for name in held})
    costs = []
    for length in (5, 30):
        texts = [" ".join(WORDS[draw(n % SUBJECTS, length)]) for n in range(QUERIES)]
        started = time.process_time()
        for text in texts:
            router.rank(Question.parse(text, router.analyser), scope)
        costs.append((time.process_time() - started) * 1000 / QUERIES)
    megabytes = len(pack(index)) / 2**20
    print(f"{databases:9,} {building:9.1f} {megabytes:9.0f} {costs[0]:12.2f} {costs[1]:13.2f}")


if __name__ == "__main__":
    print("databases  build, s  size, MB  5 words, ms  30 words, ms")
    for count in map(int, sys.argv[1:] or (100, 1000, 10_000)):
        measure(count)
