"""The address of an engine whose protocol has its own paths and parameters."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, urlencode, urlsplit


class Endpoint:
    """A registered URL, less a last path segment such as `/select` that the dialect adds itself."""

    def __init__(self, url: str, suffix: str = "") -> None:
        parts = urlsplit(url)
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.path = quote(parts.path.rstrip("/").removesuffix(suffix), "%/:*,+@~")
        self.base = self.origin + self.path
        #: The URL's own parameters, such as a filter, which go with every request.
        self.parameters = parse_qsl(parts.query)

    def url(self, suffix: str = "", parameters: Mapping[str, object] | None = None) -> str:
        query = self.query(parameters or {})
        return f"{self.base}{suffix}{'?' if query else ''}{query}"

    def query(self, parameters: Mapping[str, object]) -> str:
        kept = [pair for pair in self.parameters if pair[0] not in parameters]
        return urlencode([*kept, *parameters.items()], quote_via=quote)
