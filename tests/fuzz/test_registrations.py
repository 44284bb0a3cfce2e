"""Merge patches, and the templates and expressions in a registration. Nothing is contacted."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from broker.errors import InvalidInputError
from broker.registration import Registration
from broker.service.registry import _patched
from probes.dialects import dialect_for
from probes.dialects.base import Reply
from probes.errors import RemoteError
from probes.records import Query
from tests.fuzz.damage import reshaped, spliced
from tests.fuzz.effort import fuzzed
from tests.fuzz.test_replies import CASES

SETTINGS = {
    "name": "sky",
    "kind": "json",
    "url": "https://engine.example/docs?q={query}&n={limit}&after={cursor|*}",
    "body": '{"q": "{query}", "from": {offset}}',
    "link": "https://engine.example/{id}",
    "fields": {"hits": "a.b[?id > `0`] | [0:5]", "title": "title", "text": "join(' ', text)"},
    "syntax": {"word": "all:{}", "phrase": '"{}"', "excluded": " -{}"},
    "limits": {"page_size": 5, "requests_per_second": 1.5},
    "credentials": {"scheme": "bearer", "secret": "file:sky"},
    "pinned": ["comets"],
}
OLD = msgspec.convert(SETTINGS, Registration)


@fuzzed(200)
@given(reshaped(SETTINGS).filter(lambda patch: isinstance(patch, dict)))
def test_a_patch_is_refused_or_changes_only_what_it_names(patch):
    try:
        new = _patched(OLD, patch)
    except InvalidInputError:
        return
    assert _patched(new, patch) == new
    assert msgspec.json.decode(msgspec.json.encode(new), type=Registration) == new
    for name in SETTINGS.keys() - patch.keys():
        assert getattr(new, name) == getattr(OLD, name)


@st.composite
def misspelt(draw):
    def spoil(text):
        return draw(spliced(text.encode())).decode(errors="replace") or text

    part = draw(st.sampled_from(["url", "body", "link", "fields"]))
    old = SETTINGS[part]
    if part == "fields":
        field = draw(st.sampled_from(list(old)))
        return {part: {field: spoil(old[field])}}
    return {part: spoil(old), "kind": draw(st.sampled_from(list(CASES))).split()[0]}


@fuzzed(200)
@given(misspelt())
def test_a_misspelt_template_or_expression_is_refused_or_works(patch):
    query = Query(("comet",), ("long orbit",), ("film",))
    try:
        dialect = dialect_for(_patched(OLD, patch))
        url = dialect.request(query).url
        page = dialect.parse(Reply(msgspec.json.encode(CASES["json"][1]), url), query)
    except (InvalidInputError, RemoteError):
        return
    assert all(hit.id for hit in page.documents)
