"""Strategies that spoil a valid input, which gets further into a parser than noise does."""

import copy
import json

from hypothesis import strategies as st
from lxml import etree

AWKWARD = [
    *"\"'\\,;|\t\n\r\0 >:#*-=[]{}<&%@.\x1b\x85\xa0\u2028\u202e\ufeffİßǅ²٣中😀",
    *("\r\n", " > ", "{}", "{query}", "{cursor|", "null", "NaN", "1e999", "9" * 5000, "[" * 1200),
    *("\\ud800", "&#0;", "&#xd800;", "&#" + "9" * 5000, "<!--", "<![CDATA[", "<script>", "</"),
    *("javascript:alert(1)", "http://[", "//other.example", "http://", "=1+1", "'=", "''"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=4).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)


@st.composite
def spliced(draw, data):
    """Bytes with a few runs cut out, repeated or replaced."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.integers(0, 12))
        filling = texts.map(str.encode) | st.binary(max_size=3) | st.just(data[start:end] * 2)
        data = data[:start] + draw(filling) + data[end:]
    return data


@st.composite
def reshaped(draw, value):
    """A JSON value with a few of its parts missing or of another shape."""
    holder = [copy.deepcopy(value)]
    for _ in range(draw(st.integers(1, 3))):
        parent, key = draw(st.sampled_from(list(_places(holder))))
        if parent is not holder and draw(st.booleans()):
            del parent[key]
        else:
            parent[key] = draw(json_values)
    return holder[0]


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key])
            yield value, key


@st.composite
def rearranged(draw, xml):
    """XML that is still well-formed, with elements moved, emptied or given other text."""
    root = etree.fromstring(xml)
    for _ in range(draw(st.integers(1, 3))):
        one, other = (draw(st.sampled_from(list(root.iter("{*}*")))) for _ in range(2))
        match draw(st.integers(0, 4)):
            case 0:
                one.clear()
            case 1:
                one.append(copy.deepcopy(other))
            case 2:
                one.tag = other.tag
            case 3:
                one.insert(0, etree.PI("note"))
            case 4:
                one.text = "".join(filter(str.isprintable, draw(texts)))
    return etree.tostring(root)


def spoiled(valid):
    """The bytes of a JSON value, or of XML or other text, spoiled in any way that suits it."""
    if not isinstance(valid, str):
        encoded = reshaped(valid).map(lambda value: json.dumps(value).encode())
        return encoded | spliced(json.dumps(valid).encode())
    data = valid.encode()
    return rearranged(data) | spliced(data) if valid.startswith("<") else spliced(data)
