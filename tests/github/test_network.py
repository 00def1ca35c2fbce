"""Proxies, portals, slow answers and odd headers, between the client and the stand-in."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from email.utils import format_datetime

import httpx
import pytest

from ploomy.github import connection
from ploomy.github.app import App
from ploomy.github.attachments import fetch_images
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.github.proxy import proxy_for
from ploomy.github.repos import Repo
from ploomy.settings import Credentials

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
