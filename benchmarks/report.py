"""Printing figures as they come, in Markdown tables that the docs can take as they are."""

import os
import platform
from collections.abc import Sequence


def machine() -> str:
    return (
        f"{os.cpu_count()} cores, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f}"
    )


class Table:
    """Its first columns hold labels, of the given widths, and the others hold figures."""

    def __init__(self, columns: Sequence[str], label_widths: Sequence[int]) -> None:
        figure_widths = [max(6, len(column)) for column in columns[len(label_widths) :]]
        self._formats = [f"<{w}" for w in label_widths] + [f">{w}" for w in figure_widths]
        self.add(*columns)
        self.add(*("-" * w for w in label_widths), *("-" * (w - 1) + ":" for w in figure_widths))

    def add(self, *cells: str) -> None:
        print("|", " | ".join(map(format, cells, self._formats)), "|", flush=True)
