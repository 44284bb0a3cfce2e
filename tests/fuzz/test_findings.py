"""What the fuzzers have found, one case each."""

import logging
import socket

import pytest
from yarl import URL

from broker.errors import InvalidInputError
from broker.tables import Format, read_table
from broker.taxonomy.read import read_taxonomy
from probes.dialects.base import Reply
from probes.dialects.documents import without_markup
from probes.errors import OversizedReplyError
from probes.records import Query
from tests.fuzz.test_files import ROWS, written
from tests.fuzz.test_replies import CASES, dialect_of
from tests.support.hosted import hosted_broker, hosted_engines


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with (
        hosted_engines({}) as engines,
        hosted_broker(tmp_path_factory.mktemp("data"), engines) as broker,
    ):
        yield broker


def test_a_parameter_given_twice_is_refused_rather_than_half_ignored(broker):
    with pytest.raises(InvalidInputError, match=r"`\$\.q`"):
        broker.admin.send("GET", "/v1/search", query={"q": ["comet", "garlic"]})


def test_a_request_that_is_not_http_leaves_no_key_in_the_log(broker, caplog):
    url = URL(broker.url)
    with caplog.at_level(logging.INFO), socket.create_connection((url.host, url.port)) as server:
        server.sendall(b"GET /v1/keys HTTP/1.1\r\nAuthorization: Bearer tb_secret\0\r\n\r\n")
        assert b" 400 " in server.recv(100)
    assert "tb_secret" not in caplog.text


def test_a_workbook_that_lacks_its_first_byte_is_refused():
    with pytest.raises(InvalidInputError, match="not a readable workbook"):
        read_table(written(ROWS, Format.XLSX)[1:], Format.XLSX)


def test_a_charset_that_is_no_charset_is_passed_over():
    reply = Reply(CASES["html"][1].encode(), "https://engine.example/", "idna")
    assert dialect_of("html").parse(reply, Query(("comet",))).documents[0].title == "Comets"


def test_a_page_of_endless_nesting_is_refused_unparsed():
    with pytest.raises(OversizedReplyError, match="tags"):
        dialect_of("html").parse(Reply(b"<div>" * 10**6, "https://engine.example/"), Query(("a",)))


def test_thousands_of_columns_of_one_name_stay_apart():
    assert len(set(read_table(b"a," * 3000 + b"a\n", Format.CSV).columns)) == 3001


def test_a_category_gathers_keywords_from_thousands_of_lines():
    outline = "".join(f"sky: star{n}\n" for n in range(20_000))
    [sky] = read_taxonomy(outline.encode(), "text/plain").taxonomy.categories
    assert sky.keywords == tuple(f"star{n}" for n in range(20_000))


def test_a_character_reference_of_endless_digits_spoils_only_itself():
    assert without_markup(f"ice &#{'9' * 5000}; &#38; dust") == "ice \ufffd & dust"
