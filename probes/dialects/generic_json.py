"""Any search API that answers in JSON: a URL template, and JMESPath for the reply's parts."""

import re
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError

from probes.dialects.base import Reply
from probes.dialects.documents import first_text
from probes.dialects.json_replies import (
    Getter,
    HitReader,
    as_count,
    hits_in,
    path_getter,
    read_json,
    reported,
)
from probes.dialects.template import Templated
from probes.errors import MisconfiguredError
from probes.records import Page, Query, Total
from probes.source import Source

_PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,20}")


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
        self._hits = _getter(fields.hits)
        self._total, self._cursor, self._error = (
            _getter(path) if path else lambda _: None
            for path in (fields.total, fields.cursor, fields.error)
        )
        self._documents = HitReader(source, _getter)

    def parse(self, reply: Reply, query: Query) -> Page:
        data = read_json(reply)
        if error := self._error(data):
            raise reported(error)
        hits = hits_in(self._hits(data), self.source.fields.hits or "", data, self.source)
        count, cursor = as_count(self._total(data)), self._cursor(data)
        return Page(
            self._documents(hits[self.wanted(query)], reply),
            None if count is None else Total(count),
            first_text(cursor) if cursor else None,
        )


def _getter(expression: str) -> Getter:
    # Most expressions are plain paths, for which JMESPath's interpreter is ten times too slow.
    if _PLAIN_PATH.fullmatch(expression):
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
