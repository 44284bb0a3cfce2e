"""Library records, in Dublin Core or MARCXML, as documents."""

import re
from collections import defaultdict

from probes.dialects.xml_replies import Element, name_of, text_of
from probes.records import Document

_DOI = re.compile(r"(?:doi:|https?://(?:dx\.)?doi\.org/)?(10\.\d{4,9}/\S+)", re.I)
# The punctuation with which cataloguers end a MARC field.
_TRAILING = " /:;,."


def document_of(record: Element) -> Document:
    is_marc = next(record.iter("{*}datafield"), None) is not None
    return _from_marc(record) if is_marc else _from_dublin_core(record)


def _from_dublin_core(record: Element) -> Document:
    values: dict[str, list[str]] = defaultdict(list)
    for element in record.iter("{*}*"):
        if not len(element) and (text := text_of(element)):
            values[name_of(element)].append(text)
    identifiers = values["identifier"]
    return Document(
        id=_first(identifiers) or "",
        title=_first(values["title"]) or "",
        text=" ".join(values["description"] + values["abstract"]) or "; ".join(values["subject"]),
        url=_first([name for name in identifiers if name.startswith(("http://", "https://"))]),
        category=_first(values["subject"]),
        doi=_doi(identifiers),
    )


def _from_marc(record: Element) -> Document:
    values: dict[str, list[str]] = defaultdict(list)
    for field in record.iter("{*}controlfield"):
        values[field.get("tag", "")].append(text_of(field))
    for field in record.iter("{*}datafield"):
        tag = field.get("tag", "")
        for subfield in field:
            values[tag + subfield.get("code", "")].append(text_of(subfield))
    subjects = [subject.rstrip(_TRAILING) for subject in values["650a"] + values["653a"]]
    return Document(
        id=_first(values["001"]) or "",
        title=" ".join(values["245a"] + values["245b"]).rstrip(_TRAILING),
        text=" ".join(values["520a"] + values["505a"]) or "; ".join(subjects),
        url=_first(values["856u"]),
        category=_first(subjects),
        doi=_doi(values["024a"] + values["856u"]),
    )


def _first(values: list[str]) -> str | None:
    return values[0] if values else None


def _doi(identifiers: list[str]) -> str | None:
    return _first([found[1] for name in identifiers if (found := _DOI.fullmatch(name))])
