"""Time and memory of `topicbroker integrate` as the source grows.

python -m benchmarks.integration [--master FILE] [--sizes 10000 100000 1000000]

The source is drawn from the master's items, with other part numbers, words left out, and one in
five under a neighbouring category. Without a file, a master of 66,000 items is made up.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from broker.integrate.catalog import Catalog
from broker.integrate.items import Item
from broker.tables import Format, read_table, save_table


def made_up_master(size: int = 66_000, categories: int = 378) -> list[Item]:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghiklmnoprstuv", k=7)) for _ in range(20_000)]
    typical = [rng.sample(words, 60) for _ in range(categories)]
    master = []
    for number in range(size):
        own = typical[number % categories]
        text = " ".join(rng.choices(own, k=3) + rng.choices(words, k=12))
        attributes = {key: rng.choice(words[:300]) for key in rng.sample(words[:50], 5)}
        title = f"{rng.choice(own)[:3]}{rng.randrange(10**6)}"
        master.append(Item(f"m{number}", title, text, attributes, " > ".join(own[:2])))
    return master


def drawn(master: list[Item], size: int) -> Iterator[tuple[Item, str]]:
    """Source items, each with its true category."""
    rng = random.Random(size)
    positions = {name: at for at, name in enumerate(sorted({item.category for item in master}))}
    for number in range(size):
        item = rng.choice(master)
        title = f"{item.title[:-2]}{rng.randrange(1000):03}"
        text = " ".join(word for word in item.text.split() if rng.random() < 0.7)
        attributes = {key: value for key, value in item.attributes.items() if rng.random() < 0.7}
        own = f"S{positions[item.category] + (rng.random() < 0.2)}"
        yield Item(f"s{number}", title, text, attributes, own), item.category


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--master", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    master = list(Catalog.open(arguments.master, master=True)) if arguments.master else None
    master = master or made_up_master()
    print("    items  file MB  seconds  CPU s  CPU µs an item  peak MB  accuracy")
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.jsonl") for name in ("master", "source", "output")}
        flags = [f"--{name}={path}" for name, path in paths.items()]
        save_table(paths["master"], [], map(msgspec.structs.asdict, master))
        for size in arguments.sizes:
            rows = (msgspec.structs.asdict(item) for item, _ in drawn(master, size))
            save_table(paths["source"], [], rows)
            started = time.monotonic()
            command = [sys.executable, "-m", "broker", "integrate", *flags]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                sys.exit("the integration failed")
            seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
            output = read_table(paths["output"].read_bytes(), Format.JSONL)
            pairs = zip(output, drawn(master, size), strict=True)
            right = sum(row.cells["category"] == truth for row, (_, truth) in pairs)
            del output, pairs  # a child's peak memory starts at its parent's
            megabytes = paths["source"].stat().st_size / 1e6
            print(
                f"{size:9,}  {megabytes:7.0f}  {seconds:7.0f}  {cpu:5.0f}"
                f"  {cpu / size * 1e6:14.0f}  {usage.ru_maxrss / 1e3:7.0f}  {right / size:8.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
