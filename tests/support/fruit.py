"""A small collection whose hits can be counted by eye, for every engine to hold."""

from probes.records import Document

SIZE = 45
FOREIGN = {"french": "crème", "russian": "яблоко", "greek": "μηλο"}


def _text(n):
    """Every second holds "apple", every third "melon"; only every sixth has them side by side."""
    words = ["the harvest was"]
    words += ["apple"] * (n % 2 == 0) + ["melon"] * (n % 3 == 0)
    words += ["weighed"] + ["lemon"] * (n % 5 == 0)
    words += list(FOREIGN.values())[n - 1 : n] if n else []
    return " ".join([*words, "at dawn" if n != 7 else "by fish & chips"])


DOCUMENTS = [
    Document(
        f"fruit{n}",
        f"Orchard report {n}",
        _text(n),
        f"https://fruit.example/{n}",
        "Spring" if n < 20 else "Autumn",
    )
    for n in range(SIZE)
]


def numbers(documents):
    return sorted(int(document.title.split()[-1]) for document in documents)
