"""The proxy variables, read as curl and git read them. httpx fails on several of their forms."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from itertools import chain

import httpx

# httpx has no SOCKS 4. The usual servers, such as `ssh -D`, speak both.
_SCHEMES = {"socks": "socks5", "socks4": "socks5", "socks4a": "socks5"}


class ByProxy(httpx.AsyncBaseTransport):
    """`proxies` is as `urllib.request.getproxies` gives it.

    Each request has a pool to itself: httpx polls every socket of a pool, four times a request.
    """

    def __init__(self, proxies: Mapping[str, str]) -> None:
        self._proxies = proxies
        self._trust = httpx.create_ssl_context()
        self._idle: dict[httpx.URL | None, list[httpx.AsyncHTTPTransport]] = defaultdict(list)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            idle = self._idle[proxy := proxy_for(request.url, self._proxies)]
            pool = idle.pop() if idle else httpx.AsyncHTTPTransport(self._trust, proxy=proxy)
        except (ValueError, httpx.InvalidURL):
            # Not in httpx's words, which could hold the proxy's password.
            raise httpx.ProxyError("The proxy's address cannot be read.") from None
        try:
            return await pool.handle_async_request(request)
        finally:
            idle.append(pool)  # while the body is read, another request may share it

    async def aclose(self) -> None:
        for pool in chain(*self._idle.values()):
            await pool.aclose()


def proxy_for(url: httpx.URL, proxies: Mapping[str, str]) -> httpx.URL | None:
    address = (proxies.get(url.scheme) or proxies.get("all", "")).strip()
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    if not address or any(_covers(entry, url) for entry in exempt):
        return None
    scheme, _, rest = address.rpartition("://")
    scheme = scheme.lower() or "http"
    # Read under a scheme with no usual port, or httpx would drop a ":80" that was written.
    written = httpx.URL(f"proxy://{rest}")
    port = written.port or (443 if scheme == "https" else 1080)
    return written.copy_with(scheme=_SCHEMES.get(scheme, scheme), port=port)


def _covers(entry: str, url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    name = entry.removesuffix(f":{url.port}").lstrip("*").strip(".")
    return entry == "*" or f".{url.host}".endswith(f".{name}")
