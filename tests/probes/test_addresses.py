"""Forbidden ranges are tested as pure functions; connections go only to the tests' own servers."""

from ipaddress import ip_address

import pytest

from probes import addresses
from probes.addresses import objection, origin_of
from probes.dialects.base import Request
from probes.errors import MisconfiguredError
from probes.remote import Remotes
from tests.support.remote import LoopbackResolver, answering, scripted, search, source_at


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "169.254.0.1",
        "100.100.100.200",
        "168.63.129.16",
        "fd00:ec2::254",
        "fe80::1%eth0",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:a9fe:a9fe::",
        "224.0.0.1",
    ],
)
def test_link_local_and_metadata_addresses_are_never_allowed(address):
    assert "never contacted" in objection(address, private=True)


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.1.2.3", "100.64.0.1", "0.0.0.0", "::1", "fc00::1", "::ffff:a00:1"]
)
def test_private_addresses_are_only_for_the_registered_origin(address):
    assert objection(address, private=True) is None
    assert "private" in objection(address, private=False)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1"])
def test_public_addresses_are_allowed(address):
    assert objection(address, private=False) is None


@pytest.mark.parametrize(
    "url",
    [
        "http://169.254.169.254/latest",
        "http://[fe80::1]/",
        "http://Metadata.Google.Internal./",
        "ftp://a.example/",
        "a.example/search",
        "http://a.example:port/",
        "https://ann:hunter2@a.example/",
    ],
)
def test_url_that_cannot_be_right_is_refused_unrepeated(url):
    with pytest.raises(MisconfiguredError) as refusal:
        origin_of(url, "url")
    assert "hunter2" not in str(refusal.value)


async def test_name_is_judged_by_the_address_that_it_resolves_to(monkeypatch):
    monkeypatch.setattr(addresses, "METADATA_ADDRESSES", {ip_address("127.0.0.1")})
    async with scripted() as database, Remotes(resolver=LoopbackResolver()) as remotes:
        remote = remotes.get(source_at(f"http://harmless.test:{database.port}"))
        with pytest.raises(MisconfiguredError, match="never contacted"):
            await search(remote)
    assert not database.requests


@pytest.mark.parametrize("host", ["127.0.0.1", "public.test"])
async def test_redirect_reaches_no_other_private_origin_even_over_an_open_connection(host):
    async with scripted() as inner, Remotes(resolver=LoopbackResolver()) as remotes:
        origin = f"http://{host}:{inner.port}"
        await search(remotes.get(source_at(origin, "inner")))
        async with scripted(answering(status=302, headers={"Location": origin})) as outer:
            with pytest.raises(MisconfiguredError, match="outside the registered origin"):
                await search(remotes.get(outer.source()))
    assert len(inner.requests) == 1


async def test_url_read_from_a_reply_reaches_no_other_private_origin():
    async with scripted() as registered, scripted() as other, Remotes() as remotes:
        for url in (other.origin, f"{registered.origin}@127.0.0.1:{other.port}/"):
            with pytest.raises(MisconfiguredError, match="outside the registered origin"):
                await remotes.fetch(registered.source(), Request(url))
    assert not other.requests
