"""Whatever a database answers, its dialect gives clean hits or says what is wrong."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from probes.caps import cap_page
from probes.dialects import dialect_for
from probes.dialects.base import Reply
from probes.errors import RemoteError
from probes.records import Query
from probes.source import Source
from tests.fuzz.damage import spoiled
from tests.fuzz.effort import fuzzed

URL, LINK = "https://engine.example/docs", "https://engine.example/7"
SEARCH = {"url": f"{URL}?q={{query}}&n={{limit}}&start={{offset}}"}
HIT = {"id": 7, "title": "Comets", "text": ["Ice and <b>dust</b>", "in long orbits"], "url": LINK}
PARTS = {part: part for part in HIT}
SELECTORS = {"hits": "li", "total": "h1", "title": "a", "text": "p", "id": "@id"}
SRU = """<searchRetrieveResponse><numberOfRecords>1</numberOfRecords><records><record>
<recordData>{}</recordData></record></records><diagnostics><diagnostic>
<uri>info:srw/diagnostic/1/59</uri></diagnostic></diagnostics></searchRetrieveResponse>"""

#: For each case the kind, its settings, and a reply with one hit.
CASES = {
    "json": (
        SEARCH | {"markup": True, "fields": PARTS | {"hits": "a.b", "total": "n", "cursor": "c"}},
        {"a": {"b": [HIT]}, "n": "1", "c": "next"},
    ),
    "json by expressions": (
        SEARCH | {"fields": {"hits": "a[*]", "title": "t[0]", "text": "uninvert(words)"}},
        {"a": [{"t": ["Comets"], "words": {"ice": [0, 2], "and": [1]}}]},
    ),
    "elasticsearch": (
        {},
        {
            "_shards": {"total": 1, "failed": 0},
            "hits": {"total": {"value": 1, "relation": "eq"}, "hits": [{"_id": 7, "_source": HIT}]},
        },
    ),
    "solr": ({}, {"responseHeader": {}, "response": {"numFound": 1, "docs": [HIT]}}),
    "meilisearch": ({"fields": PARTS}, {"totalHits": 1, "hits": [HIT]}),
    "mediawiki": (
        {},
        {
            "query": {
                "searchinfo": {"totalhits": 1},
                "pages": [
                    {"pageid": 7, "index": 1, "title": "Comets", "fullurl": LINK, "snippet": "ice"}
                    | {"revisions": [{"slots": {"main": {"content": "{{a}} [[Ice|ice]]"}}}]}
                    | {"categories": [{"title": "Category:Sky"}]}
                ],
            }
        },
    ),
    "html": (
        SEARCH | {"fields": SELECTORS},
        '<html><h1>About 1,300</h1><li id="7"><a href="/7">Comets</a><p>Ice</p></li></html>',
    ),
    "feed as RSS": (
        SEARCH,
        f"""<rss><channel><totalResults>1</totalResults><item><title>Comets</title><link>{LINK}
        </link><description>&lt;b&gt;Ice&lt;/b&gt;</description></item></channel></rss>""",
    ),
    "feed as Atom": (
        SEARCH,
        """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>7</id><title type="html">Comets
        </title><link href="7"/><category term="sky"/><summary>Ice</summary></entry></feed>""",
    ),
    "sru with Dublin Core": (
        {},
        SRU.format(f"<dc><title>Comets</title><identifier>{LINK}</identifier></dc>"),
    ),
    "sru with MARC": (
        {},
        SRU.format(
            """<record><controlfield tag="001">7</controlfield><datafield tag="245">
            <subfield code="a">Comets /</subfield></datafield></record>"""
        ),
    ),
}


def dialect_of(case):
    settings = {"name": "sky", "kind": case.split()[0], "url": URL} | CASES[case][0]
    return dialect_for(msgspec.convert(settings, Source))


@pytest.mark.parametrize("case", CASES)
def test_the_unspoiled_reply_has_its_hit(case):
    valid = CASES[case][1]
    body = valid.encode() if isinstance(valid, str) else msgspec.json.encode(valid)
    [hit] = dialect_of(case).parse(Reply(body, URL), Query(("comet",))).documents
    assert hit.title == "Comets"


@pytest.mark.parametrize("case", CASES)
@fuzzed(40)
@given(st.data(), st.sampled_from([None, "utf-8", "utf-16", "utf-7", "idna", "hex", "unknown"]))
def test_a_spoiled_reply_gives_clean_hits_or_a_remote_error(case, data, charset):
    reply, query = Reply(data.draw(spoiled(CASES[case][1])), URL, charset), Query(("c",), limit=2)
    try:
        page = cap_page(dialect_of(case).parse(reply, query), query.limit)
    except RemoteError as error:
        assert len(str(error).encode()) < 2000
        return
    assert msgspec.json.decode(msgspec.json.encode(page), type=type(page)) == page
    assert len(page.documents) <= query.limit
    for hit in page.documents:
        assert hit.id
        assert hit.title or hit.text
        assert hit.url is None or hit.url.lower().startswith(("http://", "https://"))
