"""Decoding only the wanted parts of a JSON reply, in C, when they are all at plain paths."""

import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from probes.dialects.json_replies import PARTS
from probes.records import Document
from probes.source import Fields

Wanted = Sequence[tuple[str | None, Any]]

is_plain_path = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,20}", re.ASCII).fullmatch


class PlainDecoder:
    """Raises ValueError for fields, and later for a reply, that need the general reader."""

    def __init__(self, fields: Fields) -> None:
        text = str | None
        types = [text | int, text, text, text, text, text]
        hit, self._parts = _picker([*zip((getattr(fields, p) for p in PARTS), types, strict=True)])
        outer = [(path, Any) for path in (fields.total, fields.cursor, fields.error)]
        reply, self._outer = _picker([(fields.hits, list[hit]), *outer])  # type: ignore[valid-type]
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(reply).decode

    def __call__(self, body: bytes, wanted: slice) -> tuple[list[Document], Any, Any]:
        """The documents, the total and the cursor."""
        hits, total, cursor, error = self._outer(self._decode(body))
        if hits is None or error:
            raise ValueError("not a page of hits")
        documents = [
            Document(
                "" if id is None else str(id),
                title or "",
                text or "",
                url,
                category or None,
                doi or None,
            )
            for id, title, text, url, category, doi in map(self._parts, hits[wanted])
        ]
        return documents, total, cursor


def _picker(wanted: Wanted) -> tuple[type, Callable[[Any], Any]]:
    """A Struct with a value of each type at its path, and what reads them from one in order."""
    tree: dict[str, Any] = {}
    for path, kind in wanted:
        if path is None:
            continue
        if not is_plain_path(path):
            raise ValueError(f"{path} is not a plain path")
        *outer, last = path.split(".")
        node = tree
        for key in outer:
            if not isinstance(node := node.setdefault(key, {}), dict):
                raise ValueError(f"{path} lies within another field")
        if isinstance(node.setdefault(last, kind), dict):
            raise ValueError(f"{path} holds another field")
    names = [f"at_{path.replace('.', '.at_')}" if path else "nothing" for path, _ in wanted]
    return _struct(tree), attrgetter(*names)


def _struct(tree: dict[str, Any]) -> type:
    fields = []
    for key, kind in tree.items():
        if isinstance(kind, dict):
            kind = _struct(kind)
            fields.append((f"at_{key}", kind, msgspec.field(default_factory=kind, name=key)))
        else:
            fields.append((f"at_{key}", kind, msgspec.field(default=None, name=key)))
    return msgspec.defstruct("Part", fields, namespace={"nothing": None}, gc=False)
