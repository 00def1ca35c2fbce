"""What GitHub's errors mean: wait, try again, or no."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import httpx

from ploomy.github.connection import http_date
from ploomy.github.errors import Rejected
from ploomy.github.shapes import Text, at, json_of, parse

_TOO_QUICKLY = re.compile(r"too quickly|abuse detection", re.IGNORECASE)


@dataclass(frozen=True)
class _Refusal:
    message: Text = ""
    scan: Annotated[dict[str, Any] | None, at("metadata", "secret_scanning")] = None
    errors: Any = None

    @property
    def details(self) -> list[Any]:
        return self.errors if isinstance(self.errors, list) else [self.errors]

    def names(self, field: str, *values: str) -> bool:
        return any(isinstance(each, dict) and each.get(field) in values for each in self.details)

    def reason(self) -> str:
        """Only its details tell one "Validation Failed" from another."""
        details = "; ".join(filter(None, map(_detail, self.details)))
        return ": ".join(filter(None, (self.message, details)))

    def secrets(self) -> tuple[str, ...]:
        if self.scan is None and "secret detected" not in self.message.lower():
            return ()
        found = parse(list[dict[str, Any]], (self.scan or {}).get("bypass_placeholders") or [])
        kinds = filter(None, (each.get("token_type") for each in found))
        return tuple(dict.fromkeys(kinds)) or ("of a kind that GitHub did not name",)


def rejection(response: httpx.Response) -> Rejected:
    said = _said(response)
    return Rejected(response.status_code, said.reason() or response.reason_phrase, said.secrets())


def is_rate_limit(response: httpx.Response, *, graphql: bool) -> bool:
    match response.status_code:
        case 200 if graphql:
            return _said(response).names("type", "RATE_LIMIT", "RATE_LIMITED")
        case 403:
            spent = response.headers.get("x-ratelimit-remaining") == "0"
            reason = _said(response).reason()
            says_so = "rate limit" in reason.lower() or bool(_TOO_QUICKLY.search(reason))
            return spent or says_so or "retry-after" in response.headers
        case 422:
            said = _said(response)
            return said.names("code", "abuse") or bool(_TOO_QUICKLY.search(said.reason()))
    return response.status_code == 429


def seconds_to_wait(headers: httpx.Headers, githubs_time: datetime) -> float:
    """0 where the answer does not say."""
    retry_after = headers.get("retry-after", "")
    if date := http_date(retry_after):
        return (date - githubs_time).total_seconds()
    with suppress(ValueError):
        return float(retry_after)
    if headers.get("x-ratelimit-remaining") == "0":
        with suppress(ValueError):
            return float(headers.get("x-ratelimit-reset", "")) + 1 - githubs_time.timestamp()
    return 0


def _said(response: httpx.Response) -> _Refusal:
    is_json = "json" in response.headers.get("content-type", "")
    return parse(_Refusal, json_of(response) if is_json else {})


def _detail(error: object) -> str:
    if not isinstance(error, dict):
        return str(error or "")
    return str(error.get("message") or f"{error.get('field', '')} {error.get('code', '')}").strip()
