"""Any search API that answers in JSON: a URL template, and JMESPath for the reply's parts."""

from contextlib import suppress
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from msgspec.structs import replace

from probes.dialects.base import Reply
from probes.dialects.documents import finished, first_text
from probes.dialects.json_replies import (
    Getter,
    HitReader,
    as_count,
    hits_in,
    path_getter,
    read_json,
    reported,
)
from probes.dialects.plain_paths import PlainDecoder, is_plain_path
from probes.dialects.template import Templated
from probes.errors import MisconfiguredError
from probes.records import Document, Page, Query, Total
from probes.source import Source

Parts = tuple[list[Document], Any, Any]


class _Functions(functions.Functions):
    @functions.signature({"types": ["object"]})
    def _func_uninvert(self, index: dict[str, list[int]]) -> str:
        """The text that a map from each word to its positions stands for."""
        placed = sorted((place, word) for word, places in index.items() for place in places)
        return " ".join([word for _, word in placed])


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class GenericJson(Templated):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        fields = source.fields
        if not (fields.hits and (fields.title or fields.text)):
            raise MisconfiguredError(
                "the json kind needs fields.hits, and fields.title or fields.text. "
                "`topicbroker add URL` can work them out."
            )
        self._hits = jmespath_getter(fields.hits)
        self._total, self._cursor, self._error = (
            jmespath_getter(path) if path else lambda _: None
            for path in (fields.total, fields.cursor, fields.error)
        )
        self._documents = HitReader(source, jmespath_getter)
        self._plain: PlainDecoder | None = None
        with suppress(ValueError):
            self._plain = PlainDecoder(replace(fields, id=fields.id or "id"))

    def parse(self, reply: Reply, query: Query) -> Page:
        documents, total, cursor = self._read_plain(reply, query) or self._read(reply, query)
        count = as_count(total)
        return Page(
            documents,
            None if count is None else Total(count),
            self.cursor_after(query, first_text(cursor) if cursor else None),
        )

    def _read_plain(self, reply: Reply, query: Query) -> Parts | None:
        """What `_read` gives, several times faster, for the usual reply."""
        if self._plain is None:
            return None
        try:
            hits, total, cursor = self._plain(reply.body, self.wanted(query))
        except (ValueError, RecursionError):
            return None
        documents = finished(hits, self.source, reply)
        return (documents, total, cursor) if documents or not hits else None

    def _read(self, reply: Reply, query: Query) -> Parts:
        data = read_json(reply)
        if error := self._error(data):
            raise reported(error)
        found, count = self._hits(data), as_count(self._total(data))
        if found is None and count is not None and count <= query.offset:
            found = []  # some APIs leave an empty list out
        hits = hits_in(found, self.source.fields.hits or "", data, self.source)
        return self._documents(hits[self.wanted(query)], reply), count, self._cursor(data)


def jmespath_getter(expression: str) -> Getter:
    if is_plain_path(expression):  # the interpreter is slow
        return path_getter(expression)
    try:
        compiled = jmespath.compile(expression)
    except (JMESPathError, RecursionError):
        raise MisconfiguredError(
            f"the field {expression!r} is not JMESPath. Put a key in double quotes if it holds "
            "anything but letters, digits and underscores."
        ) from None

    def get(value: Any) -> Any:
        try:
            return compiled.search(value, _OPTIONS)
        except (JMESPathError, TypeError):  # a function met a null: this hit lacks the part
            return None

    return get
