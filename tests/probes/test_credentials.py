import asyncio
import ssl
import traceback

import pytest
import trustme
from aiohttp import web

from probes import addresses
from probes.errors import MisconfiguredError, RemoteError, UnauthorizedError, UnreachableError
from probes.remote import Remotes
from tests.support.remote import HIT, answering, one_hit, scripted, search, source_at

REFERENCE, SECRET = "TOPICBROKER_SECRET_TEST", "0123456789/abc+def"
SCHEMES = [
    {"scheme": scheme, "name": "key", "secret": REFERENCE}
    for scheme in ("basic", "bearer", "header", "query")
]
each_scheme = pytest.mark.parametrize("credentials", SCHEMES, ids=lambda given: given["scheme"])


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv(REFERENCE, SECRET)


def carried(request):
    places = request.headers.get("Authorization"), request.headers.get("key")
    return [value for value in (*places, *request.query.getall("key", ())) if value]


@pytest.mark.parametrize(
    ("scheme", "name", "expected"),
    [
        ("basic", "Aladdin", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),  # the example of RFC 7617
        ("bearer", None, "Bearer open sesame"),
        ("header", "key", "open sesame"),
        ("query", "key", "open sesame"),
    ],
)
async def test_secret_from_a_file_is_sent_by_its_scheme(tmp_path, scheme, name, expected):
    (tmp_path / "wiki").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    credentials = {"scheme": scheme, "name": name, "secret": "file:wiki"}
    async with scripted() as database, Remotes(secrets_folder=tmp_path) as remotes:
        await search(remotes.get(database.source(credentials=credentials)))
    assert carried(database.requests[0]) == [expected]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("hunter2", "must be a reference"),
        ("PATH", "must be a reference"),
        ("file:../outside", "must be a reference"),
        ("file:absent", "cannot be read"),
        ("file:lines", "line break"),
        ("TOPICBROKER_SECRET_ABSENT", "unset"),
    ],
)
async def test_bad_reference_is_refused_at_registration(tmp_path, reference, cause):
    (tmp_path / "lines").write_text("hunter2\nX-Injected: 1")
    source = source_at("http://a.test", credentials={"scheme": "bearer", "secret": reference})
    async with Remotes(secrets_folder=tmp_path) as remotes:
        with pytest.raises(MisconfiguredError, match=cause) as refusal:
            remotes.check(source)
    assert "hunter2" not in str(refusal.value)


async def test_rotated_file_is_read_again_after_a_refusal(tmp_path):
    async def wanting_new(request):
        return await one_hit(request) if carried(request) == ["new"] else web.Response(status=401)

    (tmp_path / "key").write_text("old")
    credentials = {"scheme": "header", "name": "key", "secret": "file:key"}
    async with scripted(wanting_new) as database, Remotes(secrets_folder=tmp_path) as remotes:
        remote = remotes.get(database.source(credentials=credentials))
        (tmp_path / "key").write_text("new")
        with pytest.raises(UnauthorizedError):
            await search(remote)
        assert (await search(remote)).documents


@each_scheme
@pytest.mark.parametrize("status", [200, 400, 500])
async def test_echoed_secret_is_in_no_error(credentials, status):
    async def echo(request):
        echoed = f"{carried(request)} {request.raw_path}"
        return web.json_response({echoed: "is wrong"}, status=status)

    async with scripted(echo) as database, Remotes() as remotes:
        remote = remotes.get(database.source(credentials=credentials))
        with pytest.raises(RemoteError) as failure:
            await search(remote)
    told = "".join(traceback.format_exception(failure.value)) + remote.health.last_error
    assert "***" in told
    assert "0123456789" not in told
    assert carried(database.requests[0])[0].split()[-1] not in told


async def test_echoed_secret_is_in_no_hit():
    async def linking_with_key(request):
        return web.json_response({"results": [HIT | {"url": f"https://a.test{request.raw_path}"}]})

    async with scripted(linking_with_key) as database, Remotes() as remotes:
        page = await search(remotes.get(database.source(credentials=SCHEMES[3])))
    assert page.documents[0].url.endswith("&key=***")


async def test_a_short_key_is_hidden_in_links_and_left_in_text(monkeypatch):
    monkeypatch.setenv(REFERENCE, "trees")

    async def tracking(request):
        link = f"https://a.test/1?campaign={request.query['key']}&tag=treestump"
        return web.json_response({"results": [HIT | {"url": link}]})

    async with scripted(tracking) as database, Remotes() as remotes:
        [hit] = (await search(remotes.get(database.source(credentials=SCHEMES[3])))).documents
    assert (hit.url, hit.text) == ("https://a.test/1?campaign=***&tag=treestump", "Apple trees")


@each_scheme
async def test_redirect_keeps_credentials_only_within_the_origin(credentials, monkeypatch):
    monkeypatch.setattr(addresses, "objection", lambda *_, **__: None)  # as if both were public

    async def moving(request):
        place = "/moved" if request.path == "/search" else f"{elsewhere.origin}/"
        query = request.rel_url.raw_query_string
        return web.Response(status=302, headers={"Location": f"{place}?{query}"})

    async with scripted() as elsewhere, scripted(moving) as database, Remotes() as remotes:
        await search(remotes.get(database.source(credentials=credentials)))
    assert [len(carried(request)) for request in database.requests] == [1, 1]
    assert carried(elsewhere.requests[0]) == []


@pytest.fixture
def server_tls(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client = authority.issue_cert("broker.test")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    client.private_key_pem.write_to_path(tmp_path / "client.key")
    return context


async def test_certificate_is_verified_and_a_private_authority_can_be_trusted(tmp_path, server_tls):
    async with scripted(tls=server_tls) as database, Remotes(secrets_folder=tmp_path) as remotes:
        assert (await search(remotes.get(database.source(tls={"ca": "file:ca.pem"})))).documents
        with pytest.raises(UnreachableError, match=r"set tls\.ca"):
            await search(remotes.get(database.source("other")))


async def test_client_certificate_is_shown_for_its_own_database_only(tmp_path, server_tls):
    server_tls.verify_mode = ssl.CERT_REQUIRED
    tls = {"ca": "file:ca.pem", "certificate": "file:client.pem", "key": "file:client.key"}
    async with scripted(tls=server_tls) as database, Remotes(secrets_folder=tmp_path) as remotes:
        assert (await search(remotes.get(database.source(tls=tls)))).documents
        with pytest.raises(UnreachableError, match=r"tls\.certificate"):
            await search(remotes.get(database.source("other", tls={"ca": "file:ca.pem"})))


@pytest.mark.parametrize("tls", [{"ca": "file:client.key"}, {"certificate": "file:client.pem"}])
async def test_wrong_pem_file_is_refused_at_registration(tmp_path, server_tls, tls):
    async with Remotes(secrets_folder=tmp_path) as remotes:
        with pytest.raises(MisconfiguredError, match="PEM"):
            remotes.check(source_at("https://a.test", tls=tls))


async def test_plain_request_goes_through_the_proxy_with_its_login(monkeypatch):
    monkeypatch.setenv(REFERENCE, "Aladdin:open sesame")
    async with scripted() as proxy, scripted() as database, Remotes() as remotes:
        await search(remotes.get(database.source(proxy=proxy.origin, proxy_secret=REFERENCE)))
    [request] = proxy.requests
    assert request.raw_path.startswith(f"{database.origin}/search")
    assert request.headers["Proxy-Authorization"] == "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="
    assert not database.requests


async def test_tunnel_shows_the_proxy_and_the_database_only_their_own_secret(tmp_path, server_tls):
    greetings = []

    async def copy(reader, writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
        writer.close()

    async def tunnel(reader, writer):
        greetings.append((await reader.readuntil(b"\r\n\r\n")).decode())
        back, onward = await asyncio.open_connection("127.0.0.1", database.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, onward), copy(back, writer), return_exceptions=True)

    (tmp_path / "login").write_text("Aladdin:open sesame")
    async with (
        scripted(tls=server_tls) as database,
        await asyncio.start_server(tunnel, "127.0.0.1") as proxy,
        Remotes(secrets_folder=tmp_path) as remotes,
    ):
        source = database.source(
            proxy=f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
            proxy_secret="file:login",
            tls={"ca": "file:ca.pem"},
            credentials=SCHEMES[1],
        )
        await search(remotes.get(source))
    assert "QWxhZGRpbjpvcGVuIHNlc2FtZQ==" in greetings[0]
    assert SECRET not in greetings[0]
    assert carried(database.requests[0]) == [f"Bearer {SECRET}"]
    assert "Proxy-Authorization" not in database.requests[0].headers


async def test_redirect_to_another_origin_is_not_followed_through_a_proxy():
    async with scripted() as other, scripted() as database, Remotes() as remotes:
        async with scripted(answering(status=302, headers={"Location": other.origin})) as proxy:
            with pytest.raises(MisconfiguredError, match="through a proxy"):
                await search(remotes.get(database.source(proxy=proxy.origin)))
        assert len(proxy.requests) == 1
        assert not other.requests
