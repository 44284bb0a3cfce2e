from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from broker.server.pages.treemap import squarify


def test_the_papers_example_gets_the_papers_tiles():
    tiles = squarify([6, 6, 4, 3, 2, 2, 1], aspect=6 / 4)
    sides = [side for tile in tiles for side in (tile.width * 0.06, tile.height * 0.04)]
    assert sides == approx(
        [3, 2, 3, 2, 12 / 7, 7 / 3, 9 / 7, 7 / 3, 1.2, 5 / 3, 1.2, 5 / 3, 0.6, 5 / 3]
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 10**6), max_size=20), st.floats(0.01, 100))
def test_tiles_share_out_the_map_by_size_without_overlap(sizes, aspect):
    tiles = squarify(sizes, aspect)
    areas = [tile.width * tile.height / 100**2 for tile in tiles]
    assert areas == approx([size / sum(sizes) for size in sizes])
    assert all(max(t.x + t.width, t.y + t.height) < 100.001 for t in tiles)
    for one, other in combinations(tiles, 2):
        across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
        down = min(one.y + one.height, other.y + other.height) - max(one.y, other.y)
        assert min(across, down) < 0.001
