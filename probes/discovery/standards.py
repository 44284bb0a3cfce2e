"""Recognising the sites that say how they are searched: by MediaWiki's API, SRU or OpenSearch."""

import re
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace

from probes.dialects.base import Reply
from probes.dialects.documents import as_text
from probes.dialects.endpoint import Endpoint
from probes.dialects.html_page import linked_description
from probes.dialects.json_replies import as_count, at
from probes.dialects.template import encoded
from probes.dialects.xml_replies import Element, read_xml, text_of
from probes.discovery.indexes import items_of
from probes.discovery.records import Sighting
from probes.discovery.site import Site
from probes.errors import MalformedReplyError, MisconfiguredError
from probes.presets import usable_presets
from probes.syndication import obey

_FEEDS = ("application/atom+xml", "application/rss+xml")
_PARAMETER = re.compile(r"\{([\w:.-]+)(\?)?\}")


async def known_page(site: Site) -> Sighting | None:
    for name, preset in usable_presets():
        if preset.page_holds and preset.page_holds.encode() in site.landing.body:
            # Of a pasted search, the parameters that the preset sets itself are left out.
            template, endpoint = preset.source["url"], Endpoint(site.source.url)
            endpoint.parameters = [p for p in endpoint.parameters if f"{p[0]}=" not in template]
            # The page may be anywhere below the site's root.
            query, path = endpoint.url().removeprefix(endpoint.base), endpoint.path
            roots = [path.rsplit("/", depth)[0] for depth in range(path.count("/") + 1)]
            urls = [endpoint.origin + root + query for root in roots]
            return Sighting(name, [], [replace(site.source, kind=name, url=url) for url in urls])
    return None


async def mediawiki(site: Site) -> Sighting | None:
    link = site.landing_page.css_first('link[rel="EditURI"][href*="api.php"]')
    path = urlsplit(link.attributes["href"] or "").path if link else site.endpoint.path
    if not path.endswith("/api.php"):
        return None
    url = site.endpoint.origin + path
    about = await site.json(
        f"{url}?action=query&meta=siteinfo&siprop=general%7Cextensions&format=json"
    )
    extensions = [at(extension, "name") for extension in items_of(at(about, "query", "extensions"))]
    fields = replace(site.source.fields, text="extract" if "TextExtracts" in extensions else None)
    source = replace(site.source, kind="mediawiki", url=url, fields=fields)
    return Sighting("MediaWiki", [], [source], as_text(at(about, "query", "general", "sitename")))


async def sru(site: Site) -> Sighting | None:
    endpoint = Endpoint(site.source.url)
    searching = ("operation", "query", "maximumRecords", "startRecord")
    endpoint.parameters = [pair for pair in endpoint.parameters if pair[0] not in searching]
    given = dict(endpoint.parameters)
    explain = endpoint.url("", {"operation": "explain", "version": given.get("version", "1.2")})
    if (root := _xml_or_none(await site.get(explain), "explainResponse")) is None:
        return None
    offered = [schema.get("name", "") for schema in root.iter("{*}schema")]
    readable = [name for name in offered if re.search(r"dc|marc", name, re.I)] or ["dc", "marcxml"]
    schemas = [given["recordSchema"]] if "recordSchema" in given else readable[:3]
    version = given.get("version") or text_of(root.find("{*}version")) or "2.0"
    urls = [endpoint.url("", {"version": version, "recordSchema": name}) for name in schemas]
    # Not every server can rank.
    candidates = [
        replace(site.source, kind="sru", url=url, ranked=ranked)
        for ranked in (site.source.ranked, False)
        for url in urls
    ]
    return Sighting("SRU", [], candidates, endpoint.path.rpartition("/")[2])


async def description(site: Site) -> Sighting | None:
    link = linked_description(site.landing_page, site.landing)
    reply = await site.get(encoded(link)) if link else site.landing
    if (root := _xml_or_none(reply, "OpenSearchDescription")) is None or reply is None:
        return None
    obey(root)
    by_type = {
        url.get("type", "").partition(";")[0]: url
        for url in root.iter("{*}Url")
        if url.get("rel", "results") == "results" and url.get("method", "get").lower() == "get"
    }
    kind, types = ("html", ("text/html",)) if site.source.fields.hits else ("feed", _FEEDS)
    templates = [urljoin(reply.url, _template(by_type[name])) for name in types if name in by_type]
    candidates = [replace(site.source, kind=kind, url=site.own(url)) for url in templates]
    name = text_of(root.find("{*}ShortName"))
    return Sighting("an OpenSearch description", [], candidates, name) if candidates else None


def _template(url: Element) -> str:
    """A description's URL template, with this package's placeholders."""
    from_zero = {name: as_count(url.get(name)) == 0 for name in ("indexOffset", "pageOffset")}
    ours = {
        "searchTerms": "{query}",
        "count": "{limit}",
        "startIndex": "{offset}" if from_zero["indexOffset"] else "{offset+1}",
        "startPage": "{page-1}" if from_zero["pageOffset"] else "{page}",
        "inputEncoding": "UTF-8",
        "outputEncoding": "UTF-8",
    }
    template = url.get("template", "")
    if "{startIndex" in template:
        ours["startPage"] = ""  # the server would add the two

    def translate(parameter: re.Match[str]) -> str:
        name, is_optional = parameter.groups()
        if name not in ours and not is_optional and name != "language":
            raise MisconfiguredError(
                f"the site's search needs {name!r}. Add its URL with that filled in: {template}"
            )
        return ours.get(name, "" if is_optional else "*")

    return _PARAMETER.sub(translate, template)


def _xml_or_none(reply: Reply | None, root: str) -> Element | None:
    try:
        return read_xml(reply.body, root) if reply else None
    except MalformedReplyError:
        return None
