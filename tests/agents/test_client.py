import json

import pytest

from broker.api.catalogs import Download, Import, ItemListing, Move
from broker.api.search import SearchRequest
from broker.client import Client
from broker.errors import (
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    UnauthenticatedError,
    UnavailableError,
)
from broker.settings import load_settings
from tests.support.brokers import TOKEN, documents
from tests.support.servers import free_port


def test_hits_come_from_every_page(broker):
    hits = broker.admin.hits(SearchRequest(q="galaxy", limit=7))
    matches = [document.id for document in documents("astronomy") if "galaxy" in document.full_text]
    assert sorted(hit.id for hit in hits) == sorted(matches)


def test_a_stream_shows_hits_while_a_database_is_still_busy(broker):
    request = SearchRequest(q="slowly comet garlic", database=("astronomy", "cooking"), limit=100)
    *early, last = broker.admin.stream(request)
    assert any(update.results.hits and update.waiting == ["cooking"] for update in early)
    assert last.event == "done"
    assert {hit.database for hit in last.results.hits} == {"astronomy", "cooking"}


def test_a_catalog_is_uploaded_corrected_and_downloaded(broker):
    client, file = broker.admin, b"id,label,category\n1,comet orbit,sky\n2,garlic sauce,food\n"
    client.wait(client.import_catalog("shop", file, "text/csv", Import(column=("title=label",))))
    assert client.catalogs() == [client.catalog("shop")]
    placed = {i.placement.id: i.placement.category for i in client.catalog_items("shop").items}
    assert placed["1"] != placed["2"]
    assert len(client.catalog_items("shop", ItemListing(limit=1)).items) == 1
    assert {link.category for link in client.catalog_mapping("shop").links} <= set(placed.values())

    client.wait(client.answer_catalog("shop", {"1": placed["2"]}))
    client.wait(client.move_in_catalog("shop", Move("food", placed["2"], placed["1"])))
    assert "1" not in [item.placement.id for item in client.catalog_questions("shop").questions]
    rows = client.download_catalog("shop", Download("jsonl")).splitlines()
    assert [json.loads(row)["category"] for row in rows] == [placed["2"], placed["1"]]
    client.remove_catalog("shop")
    assert client.catalogs() == []


def test_a_problem_is_raised_as_the_error_for_its_status(broker, lawyer):
    with pytest.raises(NotFoundError, match="nowhere"):
        broker.admin.database("nowhere")
    with pytest.raises(InvalidInputError, match="limit"):
        list(broker.admin.stream(SearchRequest(q="comet", limit=0)))
    with Client(broker.url) as client, pytest.raises(UnauthenticatedError):
        client.keys()
    with Client(broker.url, lawyer) as client, pytest.raises(ForbiddenError):
        client.remove("law")


def test_a_server_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url) as client, pytest.raises(UnavailableError, match=url):
        list(client.stream("comet"))


@pytest.mark.parametrize("name", ["a/b?c#d %2F é", ".", ".."])
def test_any_name_reaches_the_server_as_it_is(broker, name):
    with pytest.raises(NotFoundError) as raised:
        broker.admin.category(name)
    assert f"no category '{name}'" in str(raised.value)


def test_the_stored_token_goes_only_to_the_server_that_it_belongs_to(broker, tmp_path):
    (tmp_path / "admin-token").write_text(TOKEN)
    port = int(broker.url.rpartition(":")[2])
    with Client.from_settings(load_settings(data=tmp_path, port=port)) as client:
        assert "law" in [database.name for database in client.databases()]
    with Client.from_settings(load_settings(data=tmp_path, url=broker.url)) as client:
        assert "law" not in [database.name for database in client.databases()]
