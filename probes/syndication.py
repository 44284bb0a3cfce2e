"""Obeying an OpenSearch description that forbids the reuse of an engine's results."""

from probes.dialects.base import Reply, Request, Shortcut
from probes.dialects.template import encoded
from probes.dialects.xml_replies import Element, read_xml, text_of
from probes.errors import MisconfiguredError

_FORBIDDEN = {
    "limited": "passing its results on to other programs",
    "private": "showing its results or passing them on",
    "closed": "searching it",
}


def description_at(url: str) -> Shortcut[Element]:
    def parse(reply: Reply) -> Element:
        return read_xml(reply.body, "OpenSearchDescription")

    return Shortcut(Request(encoded(url)), parse)


def obey(description: Element | None) -> None:
    """Raise MisconfiguredError if the description keeps a broker out."""
    right = "" if description is None else text_of(description.find("{*}SyndicationRight"))
    if forbidden := _FORBIDDEN.get(right.lower()):
        raise MisconfiguredError(
            f"the site's OpenSearch description forbids {forbidden}. Ask its owner to set "
            "SyndicationRight to open."
        )
