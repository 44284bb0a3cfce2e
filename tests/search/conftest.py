import pytest

from broker.demo.engines import Engine
from tests.support.brokers import SUBJECTS, documents
from tests.support.searching import searching


@pytest.fixture
def engines():
    """Five databases on each of four subjects."""
    return {
        f"{subject}-{seed}": Engine(documents(subject, 40, seed))
        for subject in SUBJECTS
        for seed in range(5)
    }


@pytest.fixture
async def bed(engines):
    async with searching(engines) as bed:
        yield bed
