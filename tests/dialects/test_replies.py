"""Replies that the real servers of the contract tests cannot be made to give."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes.errors import MalformedReplyError, RejectedQueryError, RemoteError, ThrottledError
from probes.records import Document, Query, Total

SELECTORS = {"hits": "li.hit", "id": "@data-id", "title": "h3", "text": "p", "total": "#count"}
KINDS = ["elasticsearch", "solr", "meilisearch", "mediawiki", "sru", "feed"]
LOGIN = '<!DOCTYPE html><html><body><form><input type="password"></form></body></html>'
KEYS = ["hits", "total", "_source", "response", "docs", "query", "pages", "title", "error", "code"]


def sru(inner):
    return f'<searchRetrieveResponse xmlns="http://www.loc.gov/zing/srw/">{inner}</searchRetrieveResponse>'


def diagnostic(number):
    return f"<diagnostic><uri>info:srw/diagnostic/1/{number}</uri></diagnostic>"


@pytest.mark.parametrize("kind", [*KINDS, "html"])
def test_a_login_page_is_never_an_empty_result(dialect, read, kind):
    with pytest.raises(MalformedReplyError, match="login"):
        read(dialect(kind, fields=SELECTORS if kind == "html" else {}), LOGIN)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("body", [{"error": {"reason": "disk full"}}, {}, b""], ids=range(3))
def test_an_error_sent_as_200_is_an_error(dialect, read, kind, body):
    with pytest.raises(MalformedReplyError):
        read(dialect(kind), body)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.integers() | st.text("ab ", max_size=3),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
        max_leaves=12,
    )
)
def test_any_json_gives_a_page_or_a_remote_error(dialect, read, value):
    shapes = [
        [value],
        {"hits": {"hits": [value]}},
        {"hits": [value]},
        {"query": {"pages": [value]}},
    ]
    for kind in KINDS[:4]:
        for shape in shapes:
            try:
                assert all(hit.id for hit in read(dialect(kind), shape).documents)
            except RemoteError as error:
                assert str(error)


def test_old_elasticsearch_counts_with_a_bare_number_and_admits_a_timeout(dialect, read):
    hits = {"total": 12, "hits": [{"_id": "a", "_source": {"page": {"title": "Moon"}}}]}
    page = read(dialect("elasticsearch"), {"timed_out": True, "hits": hits})
    assert (page.documents, page.total, page.partial) == (
        [Document("a", "Moon")],
        Total(12, "at_least"),
        True,
    )


def test_a_long_solr_query_is_posted(dialect):
    request = dialect("solr", "http://db.example/solr/core").request(Query(("слово",) * 400))
    assert request.url == "http://db.example/solr/core/select" and b"q=" in request.body


def test_a_busy_wiki_is_throttling(dialect, read):
    with pytest.raises(ThrottledError):
        read(dialect("mediawiki"), {"error": {"code": "ratelimited"}})


def test_atom_says_which_texts_are_html(dialect, read):
    feed = """<feed xmlns="http://www.w3.org/2005/Atom"
        xmlns:o="http://a9.com/-/spec/opensearch/1.1/">
      <o:totalResults>1</o:totalResults>
      <entry><id>tag:1</id><title>About &lt;vector&gt;</title><category term="C++"/>
        <link rel="edit" href="/edit/1"/><link href="/1"/>
        <summary type="html">&lt;p&gt;It &lt;b&gt;grows&lt;/b&gt;&lt;/p&gt;</summary>
      </entry></feed>"""
    page = read(dialect("feed"), feed)
    assert page.documents == [
        Document("tag:1", "About <vector>", "It grows", "http://db.example/1", "C++")
    ]
    assert page.total == Total(1)


def test_xml_is_read_in_the_encoding_that_it_declares(dialect, read):
    feed = '<?xml version="1.0" encoding="koi8-r"?><rss><item><title>Чай</title></item></rss>'
    assert read(dialect("feed"), feed.encode("koi8-r")).documents[0].title == "Чай"


def test_xml_entities_are_refused_unread(dialect, read, tmp_path):
    (tmp_path / "private").write_text("confidential")
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    for declared in (
        f'<!ENTITY e40 SYSTEM "{(tmp_path / "private").as_uri()}">',
        f'<!ENTITY e0 "x">{doubling}',
    ):
        with pytest.raises(MalformedReplyError) as raised:
            read(
                dialect("feed"),
                f"<!DOCTYPE rss [{declared}]><rss><item><title>&e40;</title></item></rss>",
            )
        assert "confidential" not in str(raised.value)


def test_one_failed_sru_record_leaves_the_rest_as_a_partial_page(dialect, read):
    record = "<dc><title>Tea</title><identifier>doi:10.1000/tea</identifier></dc>"
    records = "".join(
        f"<record><recordData>{r}</recordData></record>" for r in (record, diagnostic(63))
    )
    count = "<numberOfRecords>9</numberOfRecords>"
    count += "<resultCountPrecision>estimate</resultCountPrecision>"
    page = read(dialect("sru"), sru(f"{count}<records>{records}</records>"))
    assert [(hit.title, hit.doi) for hit in page.documents] == [("Tea", "10.1000/tea")]
    assert (page.total, page.partial) == (Total(9, "estimate"), True)


def test_an_sru_syntax_error_rejects_only_that_query(dialect, read):
    with pytest.raises(RejectedQueryError):
        read(dialect("sru"), sru(diagnostic(10)))


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("Results 1-10 of 1,234", Total(1234)),
        ("3 results (0.421 seconds)", Total(3)),
        ("Etwa 12.500 Treffer, about", Total(12_500, "estimate")),
        ("1000+ hits", Total(1000, "at_least")),
        ("Your results", None),
    ],
)
def test_a_pages_count_is_read_from_its_sentence(dialect, read, text, total):
    page = f'<p id="count">{text}</p><li class="hit" data-id="4"><h3><a href="/4">Tea</a></h3>'
    found = read(dialect("html", fields=SELECTORS), page)
    assert (found.documents, found.total) == (
        [Document("4", "Tea", "", "http://db.example/4")],
        total,
    )


def test_a_page_whose_layout_changed_is_not_taken_as_empty(dialect, read):
    with pytest.raises(MalformedReplyError, match="counts 40 hits"):
        read(dialect("html", fields=SELECTORS), '<p id="count">40 results</p><div>Tea</div>')


@pytest.mark.parametrize(("meta", "charset"), [('<meta charset="cp1251">', None), ("", "cp1251")])
def test_a_page_is_read_in_its_encoding(dialect, read, meta, charset):
    page = f'{meta}<li class="hit"><h3>Чай</h3>'.encode("cp1251")
    assert read(dialect("html", fields=SELECTORS), page, charset).documents[0].title == "Чай"


@pytest.mark.parametrize("url", ["/indexes/search", "/indexes/search/search"])
def test_a_meilisearch_index_may_be_called_search(dialect, url):
    request = dialect("meilisearch", f"http://db.example{url}").request(Query(("a",)))
    assert request.url == "http://db.example/indexes/search/search"
