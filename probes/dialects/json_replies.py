"""Reading JSON replies, for every kind that gets them."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

import msgspec

from probes.dialects.base import Reply, Request
from probes.dialects.documents import as_text, finished, first_text
from probes.dialects.guessing import with_guessed_fields
from probes.errors import MalformedReplyError
from probes.records import Document
from probes.source import Source

Getter = Callable[[Any], Any]
PARTS = ("id", "title", "text", "url", "category", "doi")
KEYS_SHOWN = 12
JSON_HEADERS = {"Content-Type": "application/json"}

_DIGITS = re.compile(r"[0-9]{1,18}")


def json_request(url: str, body: object) -> Request:
    return Request(url, msgspec.json.encode(body), JSON_HEADERS)


def read_json(reply: Reply) -> Any:
    try:
        return msgspec.json.decode(reply.body.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError) as error:
        if reply.body.lstrip().startswith(b"<"):
            cause = "a web page, perhaps a login or an error page, and not JSON"
        else:
            cause = f"not valid JSON ({error})"
        raise MalformedReplyError(
            f"the reply is {cause}. Check the url and the credentials."
        ) from None


def path_getter(path: str) -> Getter:
    """Looks up `a.b` as one key or as nested ones, giving None for what is missing."""
    first, _, rest = path.partition(".")
    inner = path_getter(rest) if rest else None

    def get(value: Any) -> Any:
        if type(value) is not dict:
            return None
        return value.get(path) if inner is None or path in value else inner(value.get(first))

    return get


def at(value: Any, *keys: str) -> Any:
    """What lies under the nested keys, or None: a reply can have any shape."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def hits_in(found: object, where: str, data: object, source: Source) -> list[Any]:
    """`found` if it is a list of hits; else an error that shows what the reply has instead."""
    if isinstance(found, list):
        return found
    raise MalformedReplyError(
        f"the reply has no list at {where!r}. Its top-level keys are: {_keys(data)}. "
        f"Set {'fields.hits' if source.kind == 'json' else 'the right url'}, "
        f"or run `topicbroker check {source.name}` to see the reply."
    )


def as_count(value: object) -> int | None:
    """A number of documents, which some engines give as a string."""
    if type(value) is int:
        return value if 0 <= value < 10**18 else None
    return int(value) if isinstance(value, str) and _DIGITS.fullmatch(value) else None


def count_at(reply: Reply, *keys: str) -> int:
    if (count := as_count(at(read_json(reply), *keys))) is None:
        raise MalformedReplyError(f"the reply has no count at {'.'.join(keys)!r}.")
    return count


def reported(error: object) -> MalformedReplyError:
    """The failure that a reply reports although its status was 200."""
    return MalformedReplyError(f"the reply reports an error: {error!r:.200}")


class HitReader:
    """Turns JSON hits into documents by the source's `fields`, or by those the hits suggest."""

    def __init__(self, source: Source, getter: Callable[[str], Getter] = path_getter) -> None:
        self._getter = getter
        self._use(source)

    def __call__(self, hits: list[Any], reply: Reply) -> list[Document]:
        if hits and not (self.source.fields.title or self.source.fields.text):
            self._use(with_guessed_fields(self.source, hits))
        documents = finished([self._document(hit) for hit in hits], self.source, reply)
        if hits and not documents:
            fields = self.source.fields
            raise MalformedReplyError(
                f"no hit has a title at {fields.title!r} or a text at {fields.text!r}. "
                f"The first hit's keys are: {_keys(hits[0])}. Set fields.title and fields.text."
            )
        return documents

    def _use(self, source: Source) -> None:
        self.source = source
        paths = [getattr(source.fields, part) for part in PARTS]
        paths[0] = paths[0] or "id"
        self._getters = [self._getter(path) if path else None for path in paths]

    def _document(self, hit: Any) -> Document:
        key, title, text, url, category, doi = [get and get(hit) for get in self._getters]
        return Document(
            first_text(key),
            as_text(title),
            as_text(text),
            first_text(url) or None,
            first_text(category) or None,
            first_text(doi) or None,
        )


def _keys(value: object) -> str:
    keys = list(value)[:KEYS_SHOWN] if isinstance(value, dict) else []
    return ", ".join(repr(key[:40])[1:-1] for key in keys) or "none"
