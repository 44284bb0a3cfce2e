"""Which addresses the broker may connect to."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import AddrInfoType
from yarl import URL

from probes.errors import MisconfiguredError

#: Cloud metadata services that lie outside the link-local ranges.
METADATA_ADDRESSES = frozenset(
    map(
        ip_address,
        ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"),
    )
)
METADATA_NAMES = frozenset({"metadata.google.internal", "metadata.goog"})
NAT64 = ip_network("64:ff9b::/96")


class ForbiddenAddressError(OSError):
    """An OSError, so that the connector goes on to the host's other addresses."""


def objection(address: str, *, private: bool) -> str | None:
    """Why an IP address is off limits, if it is. `private` admits private and loopback ones."""
    target = _unwrapped(ip_address(address.partition("%")[0]))
    if target.is_link_local or target in METADATA_ADDRESSES:
        return f"{address} is a link-local or cloud metadata address, which is never contacted"
    if target.is_multicast:
        return f"{address} is a multicast address, which is never contacted"
    if not (private or target.is_global):
        return f"{address} is a private address outside the registered origin"
    return None


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def guarded_socket(info: AddrInfoType, *, private: bool) -> socket.socket:
    """Check the very address about to be connected to, which no DNS answer can get around."""
    family, kind, protocol, _, address = info
    if reason := objection(str(address[0]), private=private):
        raise ForbiddenAddressError(reason)
    return socket.socket(family, kind, protocol)


def origin_of(url: str, setting: str) -> URL:
    """The origin of a URL that an admin gave, refusing what can be refused without DNS."""
    try:
        parsed = URL(url)
        host = parsed.host
    except ValueError:
        host = None
    if not host or parsed.scheme not in ("http", "https"):
        raise MisconfiguredError(f"{setting} must be like https://host/path or http://host:port/.")
    if parsed.user or parsed.password:
        raise MisconfiguredError(
            f"{setting} holds a user or a password. Give the password as a secret reference."
        )
    try:
        reason = objection(host, private=True)
    except ValueError:
        reason = f"{host} is a metadata service" if host.rstrip(".") in METADATA_NAMES else None
    if reason:
        raise MisconfiguredError(f"{setting}: {reason}. Give the database's own address.")
    return parsed.origin()
