"""The httpx client that githubkit sends through.

Nearly every request is a poll of a known address. Parsing that address again, and searching the
reply for cookies, would be a third of an idle daemon's work.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any

import httpx

MAX_REMEMBERED_ADDRESSES = 2000


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """The API has no use for them."""


class HttpClient(httpx.AsyncClient):
    cookies = _NoCookies()  # type: ignore[override]

    def __init__(self, api_url: str, **options: Any) -> None:
        super().__init__(**options)
        self._base = api_url.rstrip("/")

    def build_request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
        params = options.pop("params", None) or {}
        query = tuple((name, _as_documented(value)) for name, value in params.items())
        return super().build_request(method, _address(self._base, str(url), query), **options)


@lru_cache(MAX_REMEMBERED_ADDRESSES)
def _address(base: str, url: str, query: tuple[tuple[str, Any], ...]) -> httpx.URL:
    whole = httpx.URL(base + url if url.startswith("/") else url)
    return whole.copy_merge_params(query) if query else whole


def _as_documented(value: object) -> object:
    """httpx would send a time as `str` writes it."""
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value
