"""The operator's settings: the environment over one settings file over the defaults."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ploomy.errors import PloomyError
from ploomy.model.roles import AgentName, Roles
from ploomy.settings_file import QUOTES, SettingsFile, as_it_looks, misnamed, read

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")
# `docker --env-file` leaves quotes in a value, and a shell leaves curly ones.
_QUOTED = re.compile(f"(?s)^[{QUOTES}](.*)[{QUOTES}]$")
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


def _repos(names: Any) -> frozenset[str]:
    """As people copy them from a browser or a clone, too."""
    around = r"^(\w+://[^/]+/|[\w.-]+@[^:/]+:|github\.com/)|(\.git)?/?$"
    return frozenset(re.sub(around, "", name) for name in _owners(names))


def _agents(names: Any) -> Any:
    return re.findall(r"[^\s,;]+", names.lower()) if isinstance(names, str) else names


def _not_a_key(path: Path) -> Path:
    # Messages name this path, so a key pasted in its place must not get that far.
    if "-----" in str(path) or len(str(path)) > 1024:
        raise ValueError("a key, not a path")
    return path


def _expanded(path: Path) -> Path:
    if any(re.match(r"[$~]|%\w+%", part) for part in path.parts):
        raise ValueError("a variable, which would become a folder's name")
    return path


def _one_reading(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\$?[1-9]\d{0,2}\.\d{3}s?", value):
        raise ValueError("a decimal point, or a thousands separator")
    return value


def _only_a_label(label: str) -> str:
    if label != label.strip(f"{QUOTES}=") or re.search(r"\s[A-Z_]+=", label):
        raise ValueError("a stray quote or =, or the next setting on the same line")
    return label


def _spelt(respell: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: respell(value) if isinstance(value, str) else value)


_Path = Annotated[Path, AfterValidator(_expanded)]
_Label = Annotated[str, Field(pattern=r"^[^,\n]{1,50}$"), AfterValidator(_only_a_label)]
_Count = Annotated[int, Field(gt=0), BeforeValidator(_one_reading)]
_Amount = Annotated[float, Field(gt=0, le=1e9), BeforeValidator(_one_reading)]
_Seconds = Annotated[_Amount, _spelt(lambda text: text.removesuffix("s"))]
_Dollars = Annotated[_Amount, _spelt(lambda text: text.removeprefix("$"))]
_Level = Annotated[
    Literal["debug", "info", "warn", "error"],
    _spelt(lambda text: text.lower().replace("warning", "warn")),
]
_Owners = Annotated[frozenset[Annotated[str, Field(pattern=r"^[\w-]+$")]], BeforeValidator(_owners)]
_Repo = Annotated[str, Field(pattern=r"^[\w-]+/(\*|[\w.-]+)$")]
# Codex has two more words, which count as the nearest level that both CLIs have.
_Effort = Annotated[
    Literal["low", "medium", "high", "xhigh", "max"],
    _spelt(lambda text: text.lower().replace("minimal", "low").replace("ultra", "max")),
]
_Agents = Annotated[
    tuple[AgentName, ...], Field(min_length=1, max_length=2), BeforeValidator(_agents)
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
    private_key_path: Annotated[_Path, AfterValidator(_not_a_key)] | None = None
    private_key: str | None = Field(default=None, repr=False)
    issue_label: _Label = "plan-request"
    poll_interval: _Seconds = 120
    agents: _Agents | None = None
    claude_model: _Model | None = None
    codex_model: _Model | None = None
    effort: _Effort | None = None
    work_dir: _Path = Field(default_factory=lambda: ploomy_home() / "repos")
    db_path: _Path = Field(default_factory=lambda: ploomy_home() / "state.db")
    plans_dir: _Path = Field(default_factory=lambda: ploomy_home() / "plans")
    log_level: _Level = "info"
    github_api_url: Annotated[str, AfterValidator(_api_url)] = "https://api.github.com"
    concurrency: _Count = 3
    fast_poll: bool = True
    agent_timeout: _Seconds = 1200
    allowed_owners: _Owners = frozenset()
    run_tests: Annotated[frozenset[_Repo], BeforeValidator(_repos)] = frozenset()
    max_plan_usd: _Dollars = 25
    max_daily_usd: _Dollars = 150
    max_daily_runs: _Count = 150
    extra_usage: bool = False
    plancia: bool = True  # which does nothing until Plancia is installed
    plancia_home: _Path = Field(default_factory=lambda: Path.home() / ".plancia")

    home: Path = Field(default_factory=ploomy_home)
    file: Path | None = None
    environment: Mapping[str, str] = Field(default_factory=dict, repr=False)
    warnings: tuple[str, ...] = ()

    @property
    def roles(self) -> Roles:
        if self.agents:
            return Roles(self.agents[0], self.agents[-1])
        usual, path = Roles(), self.environment.get("PATH", "")
        # A missing reviewer needs no such care, since the planner stands in until it is there.
        if not shutil.which(usual.planner, path=path) and shutil.which(usual.reviewer, path=path):
            return usual._replace(planner=usual.reviewer)
        return usual

    def runs_tests_of(self, repo: str) -> bool:
        owner, is_named, _ = repo.casefold().partition("/")
        return bool(is_named and {repo.casefold(), f"{owner}/*"} & self.run_tests)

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
            "\n".join([*self.warnings, f"{name} is not set."]),
            f"Run `ploomy setup`, or set it in {self.file or self.home / '.env'}.",
        )


# Every variable, and what its value must be.
VARIABLES = {
    "PLANNER_APP_ID": "the App ID on the App's settings page, such as 123456",
    "PLANNER_PRIVATE_KEY_PATH": "the path of a .pem file (a key's text is PLANNER_PRIVATE_KEY)",
    "PLANNER_PRIVATE_KEY": "the text of a .pem file",
    "PLANNER_ISSUE_LABEL": "one label of up to 50 characters, with no comma, or stray quote or =",
    "PLANNER_POLL_INTERVAL": "a number of seconds above 0, such as 120",
    "PLANNER_AGENTS": (
        "the planner and then the reviewer, as claude,codex or codex,claude, "
        "or one of those names for both roles"
    ),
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
    "PLANNER_RUN_TESTS": "repositories, as owner/repo or owner/*, with commas between them",
    "PLANNER_MAX_PLAN_USD": "a number of dollars above 0, such as 25 or 7.50",
    "PLANNER_MAX_DAILY_USD": "a number of dollars above 0, such as 150",
    "PLANNER_MAX_DAILY_RUNS": "a whole number above 0, such as 150",
    "PLANNER_EXTRA_USAGE": "on or off",
    "PLANNER_PLANCIA": "on or off",
    "PLANCIA_HOME": "the path of a folder",
}
# In a command's options, this stands for the variable of whichever agent plans.
PLANNERS_MODEL = "the planner's model"
_FIELDS = {name: name.removeprefix("PLANNER_").lower() for name in VARIABLES}
_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
}
_PATHS = {"private_key_path", "work_dir", "db_path", "plans_dir", "plancia_home"}


def load_settings(
    env_file: Path | None = None,
    *,
    use_local_file: bool = True,
    options: Mapping[str, tuple[str, str]] = {},
) -> Settings:
    """`options` has, by variable, the command's option that overrides it, and its value."""
    if model := options.get(PLANNERS_MODEL):
        others = {name: each for name, each in options.items() if name != PLANNERS_MODEL}
        roles = load_settings(env_file, use_local_file=use_local_file, options=others).roles
        options = others | {f"PLANNER_{roles.planner.upper()}_MODEL": model}
    file = _choose_file(env_file, use_local_file)
    process = {name: value for name, value in os.environ.items() if value.strip()}
    process |= {name: value for name, (_, value) in options.items()}
    environment = file.values | process

    def source(name: str) -> Path | None:
        return None if name in process else file.path

    def where(name: str) -> str:
        if name in options:
            return options[name][0]
        return f"{name} in {source(name) or 'the environment'}"

    values: dict[str, Any] = {}
    for name in environment.keys() & _FIELDS:
        key, text = (
            _FIELDS[name],
            _QUOTED.sub(r"\1", as_it_looks(environment[name]).strip()).strip(),
        )
        values[key] = _absolute(text, source(name)) if key in _PATHS else text
    warnings = (*file.warnings, *_unknown_names(file, process))
    try:
        return Settings(**values, file=file.path, environment=environment, warnings=warnings)
    except ValidationError as error:
        # No value is repeated: a secret may have been pasted on the wrong line.
        wrong = {problem["loc"][0] for problem in error.errors()}
        causes = [f"{where(n)} must be {VARIABLES[n]}." for n in VARIABLES if _FIELDS[n] in wrong]
        remedy = "Correct it" if len(causes) == 1 else "Correct them"
        hint = " In a path, only a leading ~ or $HOME is expanded." if wrong & _PATHS else ""
        raise PloomyError("\n".join(causes), f"{remedy} and run Ploomy again.{hint}") from None


def _choose_file(given: Path | None, use_local_file: bool) -> SettingsFile:
    if given:
        return read(_absolute(str(given), None))
    if os.path.lexists(usual := ploomy_home() / ".env"):
        file = read(usual)
    else:
        file = _local_file() if use_local_file and Path(".env").is_file() else SettingsFile()
    file.warnings += misnamed(usual)
    return file


def _local_file() -> SettingsFile:
    """./.env often belongs to another project, so it counts only if it names a whole App."""
    try:
        file = read(Path.cwd() / ".env")
    except PloomyError as error:
        return SettingsFile(warnings=[str(error)])
    names = file.values.keys()
    if "PLANNER_APP_ID" in names and names & {"PLANNER_PRIVATE_KEY_PATH", "PLANNER_PRIVATE_KEY"}:
        return file
    if names & _FIELDS:
        reason = "it counts only if it holds both PLANNER_APP_ID and a private key"
        return SettingsFile(warnings=[f"{file.path} is not used: {reason}."])
    return SettingsFile()


def _absolute(text: str, source: Path | None) -> Path:
    text = text.replace("\\ ", " ")  # as a terminal writes a file that is dropped on it
    path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text))  # noqa: PTH111
    return (source.parent / path if source else Path(path)).absolute()


def _unknown_names(file: SettingsFile, process: Mapping[str, str]) -> Iterator[str]:
    for name in sorted((file.values.keys() | process.keys()) - VARIABLES.keys()):
        in_file = name in file.values
        if (meant := _meant_by(name, in_file=in_file)) and meant != name:
            place = file.path if in_file else "the environment"
            yield f"{name} in {place} is not a setting and is ignored. The nearest is {meant}."


def _meant_by(name: str, *, in_file: bool) -> str | None:
    """The environment is every program's, so a name there must begin much as ours do."""
    real = {key: name for name, key in _FIELDS.items()}

    def nearest(key: str, cutoff: float) -> str | None:
        return next((real[each] for each in get_close_matches(key, real, 1, cutoff)), None)

    words = "_".join(re.findall(r"[a-z0-9]+", name.lower().removeprefix("$env:")))
    prefix, _, rest = words.partition("_")
    if prefix.startswith("planner"):
        return nearest(words.removeprefix("planner"), 0)
    if get_close_matches(prefix, ("planner", "ploomy"), cutoff=0.8):
        return nearest(rest, 0 if in_file else 0.8)
    if not in_file:
        return None
    if (cli := get_close_matches(prefix, _KEYS, 1, 0.8)) and rest in ("key", "apikey", "api_key"):
        return _KEYS[cli[0]]
    if re.fullmatch(r"claude(_code)?(_o?auth)?_token", words):
        return "CLAUDE_CODE_OAUTH_TOKEN"
    return nearest(re.sub(r"^(ploomy|github_(?=app|private))", "", words), 0.85)
