"""Every feature through every interface, on a usual input and on one ten times as large.

python -m benchmarks.corners [USUAL NUMBER OF DATABASES]

CPU is the client's and the server's together. Growth is the large input's CPU over the usual one's.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.backends import backends
from benchmarks.corners_features import Deployment, corners
from benchmarks.load import cpu_seconds
from benchmarks.report import Table, machine
from tests.support.brokers import BrokerProcess

LARGER = 10
#: A read is repeated for this long, since the system counts CPU in hundredths of a second.
READING_SECONDS = 0.7


class Cost(NamedTuple):
    milliseconds: float
    cpu_milliseconds: float


def cost(action: Callable[[], object], is_read: bool, used: Callable[[], float]) -> Cost:
    if is_read:
        action()
    before, end, waits = used(), time.monotonic() + READING_SECONDS * is_read, []
    while not waits or time.monotonic() < end:
        started = time.perf_counter()
        action()
        waits.append(time.perf_counter() - started)
    return Cost(median(waits) * 1000, (used() - before) * 1000 / len(waits))


def measure(databases: int) -> dict[tuple[str, str], Cost]:
    with tempfile.TemporaryDirectory() as folder, backends(databases + 10) as served:

        def used() -> float:
            return cpu_seconds(os.getpid()) - cpu_seconds(served.pid)

        with BrokerProcess(Path(folder)) as broker:
            return {
                (corner.feature, corner.interface): cost(corner.action, corner.is_read, used)
                for corner in corners(Deployment(broker, served, databases, Path(folder)))
            }


def main(databases: int) -> None:
    print(f"{machine()} at the start. N is {databases:,}, and then {databases * LARGER:,}.\n")
    usual, large = measure(databases), measure(databases * LARGER)
    columns = ("Feature", "Through", "Usual, ms", "CPU-ms", "Large, ms", "CPU-ms", "Growth")
    table = Table(columns, label_widths=(36, 7))
    for names in usual:
        figures = (f"{figure:,.{figure < 10:d}f}" for figure in (*usual[names], *large[names]))
        growth = large[names].cpu_milliseconds / usual[names].cpu_milliseconds
        table.add(*names, *figures, f"{growth:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
