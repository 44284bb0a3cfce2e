import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes.errors import MalformedReplyError, MisconfiguredError, RejectedQueryError, RemoteError
from probes.records import Document, Query, Total

FIELDS = {
    "hits": "results",
    "total": "total",
    "id": "id",
    "url": "url",
    "title": "title",
    "text": "text",
}
quick = settings(max_examples=150, derandomize=True, deadline=None)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 10**20) | st.text("a /<", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(list(FIELDS.values())), inner, max_size=4)
    ),
    max_leaves=10,
)


@pytest.fixture
def plain(dialect):
    return dialect("json", fields=FIELDS)


def test_hits_become_documents(plain, read):
    hit = {"id": 7, "title": "Strings", "text": "#include <string.h> &amp;", "url": "../7"}
    page = read(plain, {"total": "31", "results": [hit]})
    assert page.documents == [Document("7", "Strings", hit["text"], "http://db.example/7")]
    assert page.total == Total(31)


def test_markup_is_stripped_only_if_the_source_says_it_has_some(dialect, read):
    html = "<p>Un<b>like</b>ly</p><script>x()</script><p>1 &lt; 2, a < b</p>"
    page = read(dialect("json", fields=FIELDS, markup=True), {"results": [{"text": html}]})
    assert page.documents[0].text == "Unlikely 1 < 2, a < b"


def test_a_hit_without_an_id_gets_the_same_one_each_time(plain, read):
    first, second, again = read(plain, {"results": [{"title": t} for t in "aba"]}).documents
    assert first.id == again.id != second.id


@pytest.mark.parametrize("link", ["javascript:alert(1)", " JaVa\tScript:x", "data:,x", "http://["])
def test_a_link_that_is_not_for_the_web_is_dropped(plain, read, link):
    [hit] = read(plain, {"results": [{"title": "t", "url": " " + link}]}).documents
    assert hit.url is None


def test_a_relative_link_does_not_inherit_the_requests_parameters(plain, read):
    [hit] = read(plain, {"results": [{"title": "t", "url": "#top"}]}).documents
    assert hit.url == "http://db.example/find/s#top"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"data": [], "meta": {}}, "no list at 'results'. Its top-level keys are: data, meta."),
        ({"error": "index is rebuilding"}, "top-level keys are: error"),
        ("<!doctype html><title>Sign in</title>", "a web page, perhaps a login"),
        ('{"results": [{"title": "cut sho', "not valid JSON"),
        (b'{"results": [{"title": "\xff"}]}', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ({"results": [{"name": "x"}]}, "The first hit's keys are: name."),
    ],
    ids=range(7),
)
def test_a_reply_that_is_no_page_of_hits_is_explained(plain, read, body, message):
    with pytest.raises(MalformedReplyError, match=re.escape(message)):
        read(plain, body)


def test_an_error_beside_an_empty_list_is_an_error(dialect, read):
    with pytest.raises(MalformedReplyError, match="overloaded"):
        read(
            dialect("json", fields=FIELDS | {"error": "why"}), {"results": [], "why": "overloaded"}
        )


@quick
@given(hits=st.lists(values, max_size=3), total=values)
def test_plain_paths_read_as_jmespath_does(dialect, read, hits, total):
    def outcome(notation):
        paths = {part: notation.format(key) for part, key in FIELDS.items()}
        paths["category"] = notation.format("text.id")
        try:
            return read(dialect("json", fields=paths), {"results": hits, "total": total})
        except RemoteError as error:
            return type(error)

    assert outcome("{}") == outcome("@.{}")


@pytest.mark.parametrize(
    ("template", "sent", "first"),
    [
        ("n={limit}&from={offset}", "n=5&from=10", 0),
        ("n={limit}&from={offset+1}", "n=5&from=11", 0),
        ("n={limit}&p={page}", "n=5&p=3", 0),
        ("n={limit}&p={page-1}", "n=5&p=2", 0),
        ("p={page}", "p=1", 10),  # of the default 20 hits a page
        ("n={limit}", "n=15", 10),
        ("n={limit}&c={cursor|*}", "n=15&c=%2A", 10),
    ],
)
def test_every_way_of_paging_reaches_the_eleventh_hit(dialect, read, template, sent, first):
    paged = dialect("json", f"http://db.example/?q={{query}}&{template}", fields=FIELDS)
    assert paged.request(Query(("a",), limit=5, offset=10)).url.endswith(f"q=a&{sent}")
    page = read(paged, {"results": [{"title": str(n)} for n in range(20)]}, limit=5, offset=10)
    assert [hit.title for hit in page.documents[:5]] == [str(first + n) for n in range(5)]


@quick
@given(text=st.text(min_size=1, max_size=12), cursor=st.text(min_size=1, max_size=8))
def test_no_text_escapes_its_place_in_a_url_or_a_body(dialect, text, cursor):
    body = '{"q": "{query}", "size": {limit}, "after": "{cursor}"}'
    posting = dialect("json", "http://db.example/?q={query}&c={cursor}", body=body, fields=FIELDS)
    request = posting.request(Query(("safe", text), cursor=cursor))
    sent, parameters = json.loads(request.body), parse_qs(urlsplit(request.url).query)
    assert parameters == {"q": [sent["q"]], "c": [cursor]}
    assert sent == {"q": sent["q"], "size": 10, "after": cursor}
    assert not set(sent["q"]) & set('"*:()\\') and " -" not in sent["q"]


def test_names_with_punctuation_survive_but_operators_do_not(plain):
    request = plain.request(Query(("c++", "node.js", "e-mail", "-not", "OR", "site:x")))
    assert parse_qs(urlsplit(request.url).query) == {"q": ["c++ node.js e-mail not or site x"]}


def test_a_query_of_nothing_but_operators_is_not_sent_as_an_empty_one(plain):
    with pytest.raises(RejectedQueryError):
        plain.request(Query(("*:*",)))


def test_runs_of_a_listing_cover_the_database_once(dialect):
    listed = dialect("json", listing="http://db.example/all?n={limit}&o={offset}", fields=FIELDS)
    urls = [listed.random_documents(10, seed, 115).request.url for seed in range(500, 512)]
    assert sorted(int(url.rpartition("=")[2]) for url in urls) == list(range(0, 120, 10))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "gopher"}, "Choose one of: arxiv, "),
        ({"url": "db.example/?q={query}"}, "url must be like"),
        ({"url": "http://db.example/"}, "no {query}"),
        ({"url": "http://db.example/?q={query}&n={size}"}, "{size} is no placeholder"),
        ({"url": "http://{query}.example/"}, "url"),
        ({"url": "http://db.example/?q={query}&API-Key=abc"}, "holds a secret"),
        ({"body": '{"q": {query}}'}, "body is not JSON"),
        ({"fields": {"hits": "results"}}, "fields.title or fields.text"),
        ({"fields": {"hits": "results[", "title": "t"}}, "not JMESPath"),
        ({"kind": "html", "fields": {"hits": "li[", "title": "a"}}, "not a CSS selector"),
        ({"kind": "ckan", "url": ""}, "needs the site's url"),
    ],
)
def test_settings_that_cannot_work_are_refused(dialect, changes, message):
    with pytest.raises(MisconfiguredError, match=re.escape(message)):
        dialect(**{"kind": "json", "fields": FIELDS} | changes)


@pytest.mark.parametrize("paging", ["p={page}", "p={page-1}", "p={cursor}"])
@pytest.mark.parametrize("fixed_size", [3, 25])
def test_no_hit_is_skipped_where_the_engine_sets_the_page_size(dialect, read, paging, fixed_size):
    fields = FIELDS | ({"cursor": "next"} if "cursor" in paging else {})
    paged = dialect("json", f"http://db.example/?q={{query}}&{paging}", fields=fields)
    titles, seen, cursor = [str(n) for n in range(60)], [], None
    while len(seen) < len(titles):
        place = {"limit": 10, "offset": len(seen), "cursor": cursor}
        sent = paged.request(Query(("a",), **place)).url.rpartition("=")[2]
        number = int(sent or 0) - (paging == "p={page}")
        hits = [{"title": title} for title in titles[number * fixed_size :][:fixed_size]]
        page = read(paged, {"results": hits, "next": number + 1}, **place)
        assert page.documents
        seen, cursor = seen + [hit.title for hit in page.documents], page.cursor
    assert seen == titles


def test_a_reply_may_leave_the_list_out_when_its_count_says_that_it_is_empty(plain, read):
    assert read(plain, {"total": 0}).documents == []
    assert read(plain, {"total": 10}, offset=10).documents == []
    with pytest.raises(MalformedReplyError, match="no list"):
        read(plain, {"total": 10})


@pytest.mark.parametrize(
    ("excluded", "sent"), [(" -{}", "hotel -spa"), (' -"{}"', 'hotel -"new york" -"spa"')]
)
def test_an_excluded_phrase_does_not_exclude_each_of_its_words(dialect, excluded, sent):
    excluding = dialect("json", fields=FIELDS, syntax={"excluded": excluded})
    request = excluding.request(Query(("hotel",), excluded=("new york", "spa")))
    assert parse_qs(urlsplit(request.url).query) == {"q": [sent]}
