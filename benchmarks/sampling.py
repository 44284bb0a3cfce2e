"""Sample every database of a testbed folder, and compare with the truth and with a random draw.

python -m benchmarks.sampling TESTBED [--documents 300] [--every 1]
"""

import argparse
import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

import msgspec

from broker.demo.engines import Engine, serving
from broker.evaluate.testbed import KnownDatabase, read_testbed
from broker.text import analyser_for, words
from probes.records import Sample
from probes.remote import Remotes
from probes.sampling import sample
from probes.source import Source

RANDOM_DRAWS = 5


def distance(part: Iterable[Iterable[str]], whole: Counter[str]) -> float:
    """Total variation distance between two mixes of labels."""
    counts = Counter(label for labels in part for label in labels)
    drawn, total = counts.total(), whole.total()
    return sum(abs(counts[label] / drawn - whole[label] / total) for label in whole) / 2


def figures(database: KnownDatabase, found: Sample, budget: int) -> dict[str, float]:
    documents = database.documents
    row_of = {document.id: row for row, document in enumerate(documents)}
    rows = [row_of[document.id] for document in found.documents]
    lengths = [len(document.full_text) for document in documents]
    labels: Sequence[Iterable[str]] = database.categories
    if not any(labels):
        labels = [set(analyser_for().terms(document.full_text)) for document in documents]
    whole = Counter(label for held in labels for label in held)
    possible = min(budget, len(documents))
    draws = (random.Random(seed).sample(labels, possible) for seed in range(RANDOM_DRAWS))
    return {
        "requests": found.requests,
        "read/budget": found.read / budget,
        "filled": len(rows) / possible,
        "size error": abs(found.size.count / len(documents) - 1),
        "size/true": found.size.count / len(documents),
        "length/true": mean(lengths[row] for row in rows) / mean(lengths),
        "mix error": distance((labels[row] for row in rows), whole),
        "random draw": mean(distance(draw, whole) for draw in draws),
        "snippets": found.snippets,
    }


async def measure(database: KnownDatabase, budget: int) -> dict[str, float]:
    engine = Engine(database.documents, database.match, database.snippets)
    async with serving({database.name: engine}) as served, Remotes() as remotes:
        registration = served.registration(database.name, sampling={"documents": budget})
        remote = remotes.get(msgspec.convert(registration, Source))
        found = await sample(remote, words=words, term=analyser_for().term)
    return figures(database, found, budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbed", type=Path)
    parser.add_argument("--documents", type=int, default=300, help="the budget")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth database")
    arguments = parser.parse_args()
    groups = defaultdict(list)
    for database in read_testbed(arguments.testbed).databases[:: arguments.every]:
        size = "small" if len(database.documents) <= arguments.documents else "large"
        kind = f"{database.match}, {'snippets' if database.snippets else 'texts'}, {size}"
        row = asyncio.run(measure(database, arguments.documents))
        groups[kind].append(row)
        groups["total"].append(row)
    print(f"{'':21}{'n':>4}", *(f"{name:>11}" for name in groups["total"][0]))
    for kind, rows in sorted(groups.items()):
        means = (mean(row[name] for row in rows) for name in rows[0])
        print(f"{kind:21}{len(rows):4}", *(f"{value:11.3f}" for value in means))


if __name__ == "__main__":
    main()
