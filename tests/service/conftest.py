import pytest

from broker.demo.engines import serving
from tests.support.brokers import broker_api, subject_engines


@pytest.fixture
async def engines():
    async with serving(subject_engines()) as served:
        yield served


@pytest.fixture
async def api(tmp_path):
    async with broker_api(tmp_path) as api:
        yield api
