"""Which of the user's variables a CLI may see, and which of those are secret."""

import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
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

# No agent gets these, whatever its settings ask for.
NEVER = ("PLANNER_*", "GH_*", "*GITHUB*TOKEN*", "*GITHUB*PAT", "GITHUB_*KEY*", "NODE_OPTIONS")
GITHUB_SECRET = re.compile(r"\b(gh[pousr]_|github_pat_)\w{20}|BEGIN RSA PRIVATE KEY")
# The programs that key helpers usually call read these without the helper's naming them.
SECRET_STORES = (
    *("VAULT_*", "BAO_*", "OP_*", "BW_*", "BWS_*", "DOPPLER_*", "INFISICAL_*", "SOPS_*"),
    *("PASSWORD_STORE_*", "GNUPGHOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("AWS_*", "AZURE_*", "GOOGLE_*", "CLOUDSDK_*"),
)
LONGEST_SCRIPT = 100_000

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
        if value and matches(name, patterns)
        if not matches(name, NEVER)
        # A gateway may take such a token as Claude's own key.
        if name.startswith("ANTHROPIC_") or not GITHUB_SECRET.search(value)
    }
    if "PATH" in passed:
        # A CLI starts in the checkout, where a relative entry would find the repository's programs.
        passed["PATH"] = ":".join(entry for entry in passed["PATH"].split(":") if entry[:1] == "/")
    return passed


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def needed_by(helper: str, environment: Mapping[str, str]) -> list[str]:
    """The variables that a key helper's command or script names, and those of secret stores."""
    text = helper
    with suppress(ValueError):
        for word in shlex.split(helper):
            program = shutil.which(word, path=environment.get("PATH", ""))
            path = program or re.sub(r"^(~|\$HOME|\$\{HOME\})/", "", word)
            text += " " + _script_at(Path(environment.get("HOME", "/"), path))
    return [*SECRET_STORES, *sorted(environment.keys() & set(re.findall(r"\w+", text)))]


def _script_at(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= LONGEST_SCRIPT:
            return path.read_text(encoding="utf-8", errors="replace")
    return ""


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
