"""What the OpenAPI document does not reach: the web pages, and replies met during discovery."""

import re
from contextlib import suppress
from urllib.parse import quote

import httpx2
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.errors import InvalidInputError
from broker.server.pages.site import PAGES
from tests.fuzz.damage import spoiled, texts
from tests.fuzz.effort import fuzzed
from tests.fuzz.test_replies import CASES
from tests.support.brokers import TOKEN

MARKUP = '"><x-injected>'
LANDINGS = [
    *(reply for _, reply in CASES.values()),
    {"version": {"number": "8.1.0"}, "tagline": "You Know, for Search"},
    """<html><link rel="EditURI" href="/api.php?action=rsd"/><link rel="search" href="/about.xml"
    type="application/opensearchdescription+xml"/><form action="/find"><input name="q"/></form>
    </html>""",
    """<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/"><Url indexOffset="0"
    type="application/rss+xml" template="/?q={searchTerms}&amp;n={count?}"/>
    </OpenSearchDescription>""",
]


@pytest.fixture(scope="module")
def browser(broker):
    headers = {"Authorization": f"Bearer {TOKEN}", "Origin": broker.url}
    with httpx2.Client(base_url=broker.url, headers=headers, verify=False, timeout=60) as client:
        yield client


values = (texts | texts.map(MARKUP.__add__)) | st.sampled_from(["astronomy", "comet", "1", "all"])


def fields_of(page, part):
    if not hasattr(shape := page.types.get(part), "__struct_fields__"):
        return st.dictionaries(values, values, max_size=2 if shape else 0)
    fields = msgspec.structs.fields(shape)
    return st.fixed_dictionaries({}, optional={field.encode_name: values for field in fields})


@fuzzed(100)
@given(page=st.sampled_from(PAGES), data=st.data())
def test_a_page_neither_fails_nor_takes_input_for_markup(browser, page, data):
    path = re.sub(r"\{.*?\}", lambda _: quote(data.draw(values)[:2000], safe=""), page.path)
    query, form = (data.draw(fields_of(page, part)) for part in ("query", "form"))
    reply = browser.request(page.method, path, params=query, data=form or None)
    assert reply.status_code < 500
    assert "<x-injected>" not in reply.text or "html" not in reply.headers["Content-Type"]


@fuzzed(20)
@given(body=st.sampled_from(LANDINGS).flatmap(spoiled), path=st.sampled_from(["/", "/a?q=comet"]))
def test_discovery_finds_an_engine_or_says_why_not(broker, answer, body, path):
    answer[:] = [body]
    try:
        with suppress(InvalidInputError):
            settings = {"limits": {"requests_per_second": 100_000}}
            found = broker.admin.discover(broker.engines.origin + path, settings)
            assert found.indexes or (found.registration and found.trial)
    finally:
        answer.clear()
