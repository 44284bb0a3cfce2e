"""Made-up catalogs whose texts tell their category only part of the time."""

import random
import string

from broker.integrate.items import Item

KINDS = ["cameras", "kettles", "bicycles", "guitars", "tents", "lamps", "drills", "sofas"]


def vocabulary(kind):
    rng = random.Random(kind)
    return ["".join(rng.choices("bcdfgklmnprtvz", k=7)) for _ in range(25)]


WORDS = {kind: vocabulary(kind) for kind in [*KINDS, "wines"]}
ANY_WORD = [word for kind in KINDS for word in WORDS[kind]]


def items(count, prefix, clarity=0.42, kinds=KINDS):
    """Each of an item's six words is its kind's own with probability `clarity`, else anyone's."""
    rng = random.Random(prefix)
    made = []
    for number in range(count):
        kind = kinds[number % len(kinds)]
        words = [rng.choice(WORDS[kind] if rng.random() < clarity else ANY_WORD) for _ in range(6)]
        code = "".join(rng.choices(string.ascii_uppercase, k=4))
        made.append(Item(f"{prefix}{number}", code, " ".join(words), {}, kind))
    return made


def filed_under(source, categories):
    return [
        Item(item.id, item.title, item.text, item.attributes, category)
        for item, category in zip(source, categories, strict=True)
    ]


def aisles(source):
    """The same items under categories that match the true ones in all but name."""
    return filed_under(source, [f"aisle {KINDS.index(item.category)}" for item in source])


def accuracy(placements, truth):
    pairs = zip(placements, truth, strict=True)
    return sum(placement.category == item.category for placement, item in pairs) / len(truth)


def as_csv(rows, header="SKU,Name,Description,Category"):
    lines = [f"{item.id},{item.title},{item.text},{item.category}" for item in rows]
    return "\n".join([header, *lines]).encode()
