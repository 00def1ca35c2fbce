"""Proxies, portals, slow answers and odd headers, between the client and the stand-in."""

import asyncio
import json
import logging
import socket
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from ploomy.github import connection
from ploomy.github.app import App
from ploomy.github.attachments import fetch_images
from ploomy.github.client import Client
from ploomy.github.errors import Offline, RateLimited, Rejected, Unavailable
from ploomy.github.proxy import proxy_for
from ploomy.github.repos import Repo
from ploomy.settings import Credentials
from tests.support.github.shapes import repos as repo_shapes

WIDGETS = ("acme", "widgets")
JSON = {"content-type": "application/json"}


@asynccontextmanager
async def signed_in(world, transport=None):
    credentials = Credentials(str(world.hub.app_id), world.hub.private_key)
    async with connection.connect(world.settings, world.clock, transport) as opened:
        yield App(opened, credentials, world.clock)


@pytest.mark.parametrize(
    ("written", "used"),
    [
        ("proxy.test:3128", "http://proxy.test:3128"),
        ("proxy.test", "http://proxy.test:1080"),
        ("http://proxy.test:80/", "http://proxy.test/"),
        ("https://proxy.test", "https://proxy.test"),
        (" HTTP://me:p%40ss@proxy.test:8 ", "http://me:p%40ss@proxy.test:8"),
        ("socks5://[::1]:9", "socks5://[::1]:9"),
        ("socks5h://proxy.test", "socks5h://proxy.test:1080"),
        ("socks://proxy.test:9/", "socks5://proxy.test:9/"),
        ("socks4a://proxy.test:9", "socks5://proxy.test:9"),
    ],
)
def test_a_proxy_may_be_written_as_for_curl(written, used):
    url = httpx.URL("https://git.corp.test")
    assert proxy_for(url, {"all": written}) == used
    assert proxy_for(url, {"https": written, "all": "other", "http": "other"}) == used


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "git.corp.test", True),
        ("localhost CORP.test", "git.corp.test", True),
        (",, .corp.test. ,", "corp.test", True),
        ("*.corp.test", "git.corp.test", True),
        ("corp.test:8443", "git.corp.test:8443", True),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("fd00::/8", "[fd00::1]", True),
        ("[::1]", "[::1]", True),
        ("orp.test,.,<local>,fe80::/10,[::1],a:b:c,http://x,10.0.0.0/8", "git.corp.test", False),
        ("10.0.0.0/8,::1", "11.1.2.3", False),
    ],
)
def test_no_proxy_may_be_written_as_for_curl(no_proxy, host, direct):
    proxy = proxy_for(httpx.URL(f"https://{host}"), {"all": "proxy.test", "no": no_proxy})
    assert (proxy is None) == direct


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_github_is_reached_through_a_socks_proxy(world, monkeypatch, scheme):
    hub_port, asked = httpx.URL(world.hub.api_url).port, []

    async def carry(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def socks(reader, writer):
        await reader.readexactly(3)
        writer.write(b"\5\0")
        asked.append(int.from_bytes((await reader.readexactly(10))[-2:]))
        from_hub, to_hub = await asyncio.open_connection("127.0.0.1", hub_port)
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(carry(reader, to_hub), carry(from_hub, writer))
        ended.set()

    ended = asyncio.Event()
    async with await asyncio.start_server(socks, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "fe80::/10, [::1]")
        async with signed_in(world) as app:
            assert (await app.identity()).slug == "ploomy"
        await ended.wait()
    assert asked == [hub_port]


@pytest.mark.parametrize("address", ["gopher://me:hunter2@127.0.0.1:0", "http://127.0.0.1:port"])
async def test_a_proxy_that_cannot_be_read_is_a_pause_and_is_not_gone_round(
    world, monkeypatch, address
):
    monkeypatch.setenv("ALL_PROXY", address)
    async with signed_in(world) as app:
        with pytest.raises(Unavailable, match=r"^GitHub cannot be reached through the proxy\.$"):
            await app.identity()
    assert not world.hub.requests


@pytest.mark.parametrize(
    "answer",
    [
        *[(status,) for status in (200, 401, 403, 404, 407, 410, 422, 511)],
        (302, "", {"location": "/sign-in"}),
        (404, "Not Found", {"content-type": "text/plain"}),
        (403, '{"message": "Blocked by policy"}', JSON),
    ],
    ids=str,
)
async def test_an_answer_that_is_not_githubs_is_no_verdict(world, answer):
    world.hub.intercept(*answer)
    async with signed_in(world, world.hub.transport()) as app:
        with pytest.raises(Unavailable, match="other than GitHub"):
            await app.identity()


async def test_an_answer_that_trickles_in_is_given_up(world, monkeypatch):
    monkeypatch.setattr(connection, "DEADLINE_SECONDS", 0.1)
    world.repo.private, world.hub.trickles = False, True
    log = world.repo.attach_file("crash.log", bytes(1000))
    async with signed_in(world) as app:
        with pytest.raises(Unavailable, match="did not answer"):
            await app.identity()
        assert await app.connection.download(log, 5000, lambda _: True) is None


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [
        (lambda at: format_datetime(at, usegmt=True), 90),
        (lambda at: at.ctime(), 90),
        ("90", 90),
        ("1.5", 1.5),
        *[
            (odd, 60)
            for odd in ("soon", "", "-5", "nan", "9" * 30, "Mon, 01 Jan 2001 00:00:00 GMT")
        ],
    ],
)
async def test_a_limit_lasts_as_long_as_retry_after_says(world, retry_after, seconds):
    world.hub.skew = -7200
    if callable(retry_after):
        retry_after = retry_after(world.hub.now() + timedelta(seconds=90))
    world.hub.fail("GET", "/app", status=429, headers={"retry-after": retry_after})
    async with signed_in(world, world.hub.transport()) as app:
        with pytest.raises(RateLimited) as limited:
            await app.identity()
    assert limited.value.retry_at == world.clock.now() + timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda issues: issues.async_create_comment(*WIDGETS, 1, body=" "), "Body cannot be blank"),
        (
            lambda issues: issues.async_create_label(*WIDGETS, name="plan-request"),
            "name already_exists",
        ),
    ],
)
async def test_a_refusal_keeps_its_details(world, write, reason):
    world.labelled()
    async with signed_in(world, world.hub.transport()) as app:
        client = app.client(world.repo.installation.id)
        with pytest.raises(Rejected) as refusal:
            await write(client.rest.issues)
    assert refusal.value.message == f"Validation Failed: {reason}"


async def test_tokens_that_are_all_refused_are_not_minted_without_end(world):
    world.hub.token_lag = 3600
    async with signed_in(world, world.hub.transport()) as app:
        client = app.client(world.repo.installation.id)
        with pytest.raises(Rejected, match="Bad credentials"):
            await client.rest.repos.async_get(*WIDGETS)
    assert len(world.hub.tokens) == 2


async def test_a_screenshot_on_ghe_com_comes_from_its_own_signed_host(world, tmp_path):
    name, png = "0b1c2d3e-aaaa-bbbb-cccc-0123456789ab", b"\x89PNG\r\n\x1a\n"
    url = f"https://acme.ghe.com/user-attachments/assets/{name}"
    hosts = ("objects-origin.other.ghe.com", "objects-origin.acme.ghe.com")
    rendered = "".join(f'<img src="https://{host}/1-{name}.png?sig=1">' for host in hosts)

    def answer(request):
        if request.url.host == "127.0.0.1":
            token = {"token": "t", "expires_at": "2027-01-04T10:00:00Z"}
            return httpx.Response(200, json=token | {"body_html": rendered})
        return httpx.Response(200 if request.url.host == hosts[1] else 404, content=png)

    repo = Repo(1, "acme/widgets", "https://acme.ghe.com/acme/widgets", "", "main")
    async with signed_in(world, httpx.MockTransport(answer)) as app:
        found = await fetch_images(app.client(1), repo, 1, {url: None}, tmp_path)
    assert (tmp_path / found[url]).read_bytes() == png


def self_signed(pem, file):
    key = serialization.load_pem_private_key(pem.encode(), None)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    valid = [datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2100)]
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    signed = certificate.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    file.write_text(pem + signed.decode())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


async def test_an_untrusted_certificate_is_named_with_its_remedy(world, tmp_path, caplog):
    caplog.set_level(logging.INFO, "ploomy")
    tls = self_signed(world.hub.private_key, tmp_path / "server.pem")
    async with (
        await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=tls) as server,
        signed_in(world) as app,
    ):
        app.connection.api_url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(Offline, match="certificate is not trusted") as failure:
            await app.client(1).rest.repos.async_get(*WIDGETS)
    assert "SSL_CERT_FILE" in failure.value.remedy
    assert "CERTIFICATE_VERIFY_FAILED" in caplog.text


async def test_a_failed_name_lookup_is_named_and_the_log_has_only_the_systems_words(world, caplog):
    caplog.set_level(logging.INFO, "ploomy")

    def fail(request):
        lookup = socket.gaierror(-2, "Name or service not known")
        raise httpx.ConnectError(request.headers["authorization"]) from lookup

    async with signed_in(world, httpx.MockTransport(fail)) as app:
        with pytest.raises(Offline, match="DNS"):
            await app.identity()
    assert caplog.messages == [
        "A request to GitHub failed: ConnectError: [Errno -2] Name or service not known"
    ]


def githubs(**fields):
    return json.dumps(fields | {"documentation_url": "https://docs.github.com/rest"}), JSON


@pytest.mark.parametrize("error", [{"code": "abuse"}, {"message": "was submitted too quickly"}])
async def test_too_quickly_is_a_rate_limit(world, error):
    world.labelled()
    refusal = githubs(message="Validation Failed", errors=[error])
    world.hub.intercept(422, *refusal, path_regex="/comments")
    async with signed_in(world, world.hub.transport()) as app:
        issues = app.client(world.repo.installation.id).rest.issues
        with pytest.raises(RateLimited) as limited:
            await issues.async_create_comment(*WIDGETS, 1, body="Hello")
    assert limited.value.retry_at == world.clock.now() + timedelta(minutes=1)


@pytest.mark.parametrize("status", [200, 403])
async def test_a_limit_on_graphql_holds_up_only_graphql(world, status):
    limit = githubs(errors=[{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}])
    world.hub.intercept(status, *limit, path_regex="/graphql").times = 1
    async with signed_in(world, world.hub.transport()) as app:
        client = app.client(world.repo.installation.id)
        for _ in range(2):
            with pytest.raises(RateLimited):
                await client.query("{ viewer { login } }", {}, dict)
        assert (await client.rest.repos.async_get(*WIDGETS)).parsed_data.name == "widgets"


async def test_graphql_is_not_asked_without_a_token(world):
    async with signed_in(world, world.hub.transport()) as app:
        with pytest.raises(Rejected):
            await Client(app.connection, world.clock, "").query("{ viewer { login } }", {}, dict)
    assert not world.hub.requests


async def test_a_server_that_lacks_our_api_version_is_asked_in_its_own(world):
    refusal = githubs(message="Bad request", errors="2026-03-10 is not a supported version.")
    world.hub.intercept(400, *refusal).times = 1
    async with signed_in(world, world.hub.transport()) as app:
        await app.identity()
        await app.installations()
    versions = [each.headers.get("x-github-api-version") for each in world.hub.requests]
    assert versions == ["2026-03-10", None, None]


@pytest.mark.parametrize("label", ["plan%3F", "%23plan", "installation"])
async def test_no_name_is_taken_for_part_of_the_address(world, label):
    async with signed_in(world, world.hub.transport()) as app:
        issues = app.client(world.repo.installation.id).rest.issues
        with pytest.raises(Rejected, match="404"):
            await issues.async_get_label(*WIDGETS, label)


async def test_calls_at_once_share_one_new_token(world):
    async with signed_in(world) as app:
        repos = app.client(world.repo.installation.id).rest.repos
        await asyncio.gather(*(repos.async_get(*WIDGETS) for _ in range(8)))
    assert len(world.hub.tokens) == 1


async def test_a_reply_of_the_stand_in_that_githubkit_would_refuse_is_caught(
    world, monkeypatch, mismatches
):
    wrong = repo_shapes.full_repository(world.repo) | {"id": "one"}
    del wrong["clone_url"]
    monkeypatch.setattr(repo_shapes, "full_repository", lambda _: wrong)
    async with signed_in(world, world.hub.transport()) as app:
        await app.client(world.repo.installation.id).rest.repos.async_get(*WIDGETS)
    assert {each.split(": ")[1] for each in mismatches} == {"id", "clone_url"}
    mismatches.clear()
