"""The squarified treemap of Bruls, Huizing and van Wijk (2000)."""

from collections.abc import Sequence
from typing import NamedTuple


class Tile(NamedTuple):
    """In percent of the map's width and height."""

    x: float
    y: float
    width: float
    height: float


def squarify(sizes: Sequence[float], aspect: float) -> list[Tile]:
    """A tile for each positive size, best given largest first, on a map of width / height `aspect`.

    Tiles are laid in rows along the shorter side of the free space, and a row grows for as long
    as that makes its most elongated tile squarer.
    """
    total = sum(sizes)
    areas = [size * aspect / total for size in sizes]
    tiles: list[Tile] = []
    left = top = 0.0
    while rest := areas[len(tiles) :]:
        is_upright = aspect - left >= 1 - top
        side = 1 - top if is_upright else aspect - left
        count = 1
        while count < len(rest) and _worst(rest[: count + 1], side) <= _worst(rest[:count], side):
            count += 1
        depth, x, y = sum(rest[:count]) / side, left, top
        for area in rest[:count]:
            width, height = (depth, area / depth) if is_upright else (area / depth, depth)
            tiles.append(Tile(100 * x / aspect, 100 * y, 100 * width / aspect, 100 * height))
            x, y = (x, y + height) if is_upright else (x + width, y)
        left, top = (left + depth, top) if is_upright else (left, top + depth)
    return tiles


def _worst(row: Sequence[float], side: float) -> float:
    depth_squared = (sum(row) / side) ** 2
    return max(max(row) / depth_squared, depth_squared / min(row))
