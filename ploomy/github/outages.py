"""Why a request got no answer from GitHub, in words that can go on a public issue."""

import socket
import ssl
from collections.abc import Iterator

import httpx

from ploomy.model.outcomes import Paused

NOT_GITHUB = Paused(
    "outage",
    "Something other than GitHub's API answered.",
    "Sign in to this network if it asks you to, or check the proxy and PLANNER_GITHUB_API_URL.",
)
_OFFLINE = Paused("outage", "GitHub cannot be reached.", "Check the machine's connection.")
_BY_CAUSE: dict[type[BaseException], Paused] = {
    ssl.SSLCertVerificationError: Paused(
        "outage",
        "GitHub cannot be reached: its certificate is not trusted.",
        "If a proxy or your own server signs it, set SSL_CERT_FILE to a file with that "
        "authority's certificate. Otherwise check the machine's date, and any network sign-in.",
    ),
    ssl.SSLError: Paused(
        "outage",
        "GitHub cannot be reached: the TLS handshake failed.",
        "Check the proxy and PLANNER_GITHUB_API_URL, and sign in to this network if it asks.",
    ),
    httpx.ProxyError: Paused(
        "outage", "GitHub cannot be reached through the proxy.", "Check HTTPS_PROXY and ALL_PROXY."
    ),
    socket.gaierror: Paused(
        "outage",
        "GitHub cannot be reached: the name lookup (DNS) failed.",
        "Check the machine's connection, and the host in PLANNER_GITHUB_API_URL or HTTPS_PROXY.",
    ),
}


def outage(error: BaseException) -> Paused | None:
    """None where the request may have reached GitHub."""
    if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return None
    if isinstance(error, httpx.ConnectTimeout):  # its causes are only what it was waiting for
        return _OFFLINE
    chain = list(_chain(error))
    known = (it for kind, it in _BY_CAUSE.items() if any(isinstance(e, kind) for e in chain))
    return next(known, _OFFLINE)


def for_the_log(error: BaseException) -> str:
    """Only the system's own words: a library's can hold a header, or a proxy's password."""
    words = [str(each) for each in _chain(error) if isinstance(each, OSError) and str(each)]
    return ": ".join([type(error).__name__, *words[-1:]])


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
