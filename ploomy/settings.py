"""The operator's settings: the environment over one settings file over the defaults."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ploomy.errors import PloomyError

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")
_UNQUOTED_KEY = re.compile(r"(?<==)[ \t]*(-----BEGIN [A-Z ]+-----[\w\s+/=]+-----END [A-Z ]+-----)")
_KEY_REMEDY = (
    "Generate a private key on the App's settings page on GitHub, "
    "and set PLANNER_PRIVATE_KEY_PATH to the .pem file."
)


def ploomy_home() -> Path:
    return Path.home() / ".ploomy"


def _api_url(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if not (parts.scheme == "https" or (parts.scheme == "http" and _LOOPBACK.fullmatch(host))):
        raise ValueError("tokens would travel in the clear")
    if host in ("", "github.com") or parts.port == 0 or re.search(r"[@?#\s]", url):
        raise ValueError("not the address of an API")
    return url.rstrip("/")


def _owners(names: Any) -> frozenset[str]:
    listed = re.findall(r"[^\s,;]+", names) if isinstance(names, str) else names
    return frozenset(name.removeprefix("@").casefold() for name in listed)


def _not_a_key(path: Path) -> Path:
    # Messages name this path, so a key pasted in its place must not get that far.
    if "-----" in str(path) or len(str(path)) > 1024:
        raise ValueError("a key, not a path")
    return path


def _spelt(respell: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: respell(value) if isinstance(value, str) else value)


_Amount = Annotated[float, Field(gt=0, le=1e9)]
_Seconds = Annotated[_Amount, _spelt(lambda text: text.removesuffix("s"))]
_Dollars = Annotated[_Amount, _spelt(lambda text: text.removeprefix("$"))]
_Level = Annotated[
    Literal["debug", "info", "warn", "error"],
    _spelt(lambda text: text.lower().replace("warning", "warn")),
]
_Owners = Annotated[frozenset[Annotated[str, Field(pattern=r"^[\w-]+$")]], BeforeValidator(_owners)]
# Codex has two more words, which count as the nearest level that both CLIs have.
_Effort = Annotated[
    Literal["low", "medium", "high", "xhigh", "max"],
    _spelt(lambda text: text.lower().replace("minimal", "low").replace("ultra", "max")),
]
_Model = Annotated[str, Field(pattern=r"^[^\s-]\S*$")]


@dataclass(frozen=True)
class Credentials:
    app_id: str
    private_key: str = field(repr=False)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    app_id: Annotated[str, Field(pattern=r"^([1-9][0-9]*|Iv[\w.]+)$")] | None = None
    private_key_path: Annotated[Path, AfterValidator(_not_a_key)] | None = None
    private_key: str | None = Field(default=None, repr=False)
    issue_label: str = Field(default="plan-request", pattern=r"^[^,\n]{1,50}$")
    poll_interval: _Seconds = 120
    claude_model: _Model | None = None
    codex_model: _Model | None = None
    effort: _Effort | None = None
    work_dir: Path = Field(default_factory=lambda: ploomy_home() / "repos")
    db_path: Path = Field(default_factory=lambda: ploomy_home() / "state.db")
    plans_dir: Path = Field(default_factory=lambda: ploomy_home() / "plans")
    log_level: _Level = "info"
    github_api_url: Annotated[str, AfterValidator(_api_url)] = "https://api.github.com"
    concurrency: int = Field(default=3, gt=0)
    fast_poll: bool = True
    agent_timeout: _Seconds = 1200
    allowed_owners: _Owners = frozenset()
    max_plan_usd: _Dollars = 25
    max_daily_usd: _Dollars = 150
    max_daily_runs: int = Field(default=150, gt=0)
    extra_usage: bool = False
    plancia: bool = True  # which does nothing until Plancia is installed
    plancia_home: Path = Field(default_factory=lambda: Path.home() / ".plancia")

    home: Path = Field(default_factory=ploomy_home)
    file: Path | None = None
    environment: Mapping[str, str] = Field(default_factory=dict, repr=False)
    warnings: tuple[str, ...] = ()

    @property
    def has_app(self) -> bool:
        return bool(self.app_id and (self.private_key_path or self.private_key))

    def credentials(self) -> Credentials:
        """The App's id and its key, read now and known to be able to sign."""
        # Imported here because most commands sign nothing, and should start fast.
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        if not self.app_id:
            raise self._unset("PLANNER_APP_ID")
        source, pem = self._key()
        try:
            key = load_pem_private_key(pem.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise PloomyError(f"{source} is not a whole, unencrypted RSA private key.", _KEY_REMEDY)
        return Credentials(self.app_id, pem)

    def _key(self) -> tuple[str, str]:
        """Where the key is, in words, and its text."""
        if self.private_key_path:
            source = f"{self.private_key_path} (PLANNER_PRIVATE_KEY_PATH)"
            try:
                return source, self.private_key_path.read_text("utf-8-sig", errors="replace")
            except OSError as error:
                cause = f"{source} cannot be read: {error.strerror}."
                raise PloomyError(cause, _KEY_REMEDY) from None
        if self.private_key:
            return "PLANNER_PRIVATE_KEY", self.private_key.replace("\\r", "").replace("\\n", "\n")
        raise self._unset("PLANNER_PRIVATE_KEY_PATH (or PLANNER_PRIVATE_KEY)")

    def _unset(self, name: str) -> PloomyError:
        return PloomyError(
            f"{name} is not set.",
            f"Run `ploomy setup`, or set it in {self.file or self.home / '.env'}.",
        )


# Every variable, and what its value must be.
VARIABLES = {
    "PLANNER_APP_ID": "the App ID on the App's settings page, such as 123456",
    "PLANNER_PRIVATE_KEY_PATH": "the path of a .pem file (a key's text is PLANNER_PRIVATE_KEY)",
    "PLANNER_PRIVATE_KEY": "the text of a .pem file",
    "PLANNER_ISSUE_LABEL": "one label of up to 50 characters, with no comma",
    "PLANNER_POLL_INTERVAL": "a number of seconds above 0, such as 120",
    "PLANNER_CLAUDE_MODEL": "a model's name as `claude --model` takes it, with no spaces",
    "PLANNER_CODEX_MODEL": "a model's name as `codex --model` takes it, with no spaces",
    "PLANNER_EFFORT": "low, medium, high, xhigh or max",
    "PLANNER_WORK_DIR": "the path of a folder",
    "PLANNER_DB_PATH": "the path of a file",
    "PLANNER_PLANS_DIR": "the path of a folder",
    "PLANNER_LOG_LEVEL": "debug, info, warn or error",
    "PLANNER_GITHUB_API_URL": (
        "an API's address with no password in it, such as https://api.github.com "
        "or https://HOST/api/v3 (http:// is for loopback only)"
    ),
    "PLANNER_CONCURRENCY": "a whole number above 0, such as 3",
    "PLANNER_FAST_POLL": "on or off",
    "PLANNER_AGENT_TIMEOUT": "a number of seconds above 0, such as 1200",
    "PLANNER_ALLOWED_OWNERS": "GitHub account names with commas between them",
    "PLANNER_MAX_PLAN_USD": "a number of dollars above 0, such as 25 or 7.50",
    "PLANNER_MAX_DAILY_USD": "a number of dollars above 0, such as 150",
    "PLANNER_MAX_DAILY_RUNS": "a whole number above 0, such as 150",
    "PLANNER_EXTRA_USAGE": "on or off",
    "PLANNER_PLANCIA": "on or off",
    "PLANCIA_HOME": "the path of a folder",
}
_FIELDS = {name: name.removeprefix("PLANNER_").lower() for name in VARIABLES}
_PATHS = {"private_key_path", "work_dir", "db_path", "plans_dir", "plancia_home"}


@dataclass
class _File:
    path: Path | None = None
    values: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def load_settings(env_file: Path | None = None, *, use_local_file: bool = True) -> Settings:
    file = _choose_file(env_file, use_local_file)
    process = {name: value for name, value in os.environ.items() if value.strip()}
    environment = file.values | process

    def source(name: str) -> Path | None:
        return None if name in process else file.path

    def where(name: str) -> str:
        return f"{name} in {source(name) or 'the environment'}"

    values: dict[str, Any] = {}
    for name in environment.keys() & _FIELDS:
        key, text = _FIELDS[name], environment[name].strip()
        values[key] = _absolute(text, source(name)) if key in _PATHS else text
    warnings = (*file.warnings, *_unknown_names(environment, where))
    try:
        return Settings(**values, file=file.path, environment=environment, warnings=warnings)
    except ValidationError as error:
        # No value is repeated: a secret may have been pasted on the wrong line.
        wrong = {problem["loc"][0] for problem in error.errors()}
        causes = [f"{where(n)} must be {VARIABLES[n]}." for n in VARIABLES if _FIELDS[n] in wrong]
        remedy = "Correct it" if len(causes) == 1 else "Correct them"
        raise PloomyError("\n".join(causes), f"{remedy} and run Ploomy again.") from None


def _choose_file(given: Path | None, use_local_file: bool) -> _File:
    if given:
        return _read(_absolute(str(given), None))
    if (ploomy_home() / ".env").exists():
        return _read(ploomy_home() / ".env")
    return _local_file() if use_local_file and Path(".env").is_file() else _File()


def _local_file() -> _File:
    """./.env often belongs to another project, so it counts only if it names a whole App."""
    try:
        file = _read(Path.cwd() / ".env")
    except PloomyError as error:
        return _File(warnings=[str(error)])
    names = file.values.keys()
    if "PLANNER_APP_ID" in names and names & {"PLANNER_PRIVATE_KEY_PATH", "PLANNER_PRIVATE_KEY"}:
        return file
    if names & _FIELDS:
        reason = "it counts only if it holds both PLANNER_APP_ID and a private key"
        return _File(warnings=[f"{file.path} is not used: {reason}."])
    return _File()


def _read(path: Path) -> _File:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        cause = f"The settings file {path} cannot be read: {error.strerror}."
        raise PloomyError(cause, "Check its path and its permissions.") from None
    except UnicodeDecodeError:
        raise PloomyError(f"The settings file {path} is not UTF-8.", "Save it as UTF-8.") from None
    file = _File(path)
    for entry in parse_stream(StringIO(_UNQUOTED_KEY.sub(r'"\1"', text))):
        if entry.key and entry.value is not None:
            file.values[entry.key] = entry.value
        elif entry.error or entry.key:
            # The parser counts the blank lines above an entry as its start.
            written, line = entry.original
            line += written.count("\n") - written.lstrip().count("\n")
            file.warnings.append(f"Line {line} of {path} is ignored: write it as NAME=value.")
    file.values = {name: value for name, value in file.values.items() if value.strip()}
    return file


def _absolute(text: str, source: Path | None) -> Path:
    path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text))  # noqa: PTH111
    return (source.parent / path if source else Path(path)).absolute()


def _unknown_names(environment: Mapping[str, str], where: Callable[[str], str]) -> Iterator[str]:
    real = {key: name for name, key in _FIELDS.items()}
    for name in sorted(environment.keys() - VARIABLES.keys()):
        prefix, _, rest = name.lower().partition("_")
        if prefix == "planner" or (prefix in ("planer", "ploomy") and rest in real):
            nearest = real[get_close_matches(rest, real, n=1, cutoff=0)[0]]
            yield f"{where(name)} is not a setting and is ignored. The nearest is {nearest}."
