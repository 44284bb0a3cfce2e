from contextlib import closing

import pytest

from broker.store.schema import migrate
from broker.store.sql import Store


@pytest.fixture
def store(sql_url):
    with closing(Store(sql_url)) as store:
        migrate(store)
        yield store
