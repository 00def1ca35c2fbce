"""Which of the user's variables a CLI may see, and which of those are secret."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

COMMON = (
    *("HOME", "PATH", "USER", "LOGNAME", "TMPDIR", "LANG", "LANGUAGE", "LC_*", "DO_NOT_TRACK"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    # A login kept in the Linux keyring is reached through these.
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
)

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|HEADER", re.IGNORECASE)
URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@")
# Redacting a value such as "1" would shred the plan.
SHORTEST_SECRET = 8


def allowed(environment: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    """The variables that every CLI needs and those that match a pattern. Empty means unset."""
    patterns = (*COMMON, *patterns)
    passed = {
        name: value
        for name, value in environment.items()
        if value and any(fnmatchcase(name, pattern) for pattern in patterns)
    }
    if "PATH" in passed:
        # A CLI starts in the checkout, where a relative entry would find the repository's programs.
        passed["PATH"] = ":".join(entry for entry in passed["PATH"].split(":") if entry[:1] == "/")
    return passed


def settings_file(environment: Mapping[str, str], variable: str, folder: str, name: str) -> bytes:
    """A file in a CLI's own folder, which `variable` may move out of HOME. Empty if absent."""
    if moved := environment.get(variable):
        path = Path(moved, name)
    elif home := environment.get("HOME"):
        path = Path(home, folder, name)
    else:
        return b""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def secrets_in(environment: Mapping[str, str]) -> set[str]:
    found = set()
    for name, value in environment.items():
        if SECRET_NAME.search(name):
            # A header reads "Name: Bearer value", and the value may slip out alone.
            found |= {value, *(line.split()[-1] for line in value.splitlines() if line.strip())}
        for password in URL_PASSWORD.findall(value):
            found |= {password, unquote(password)}
    return {secret for secret in found if len(secret) >= SHORTEST_SECRET}
