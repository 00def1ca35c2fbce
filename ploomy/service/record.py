"""What the service remembers of the shell that installed it.

A service starts with a bare environment. Its plist or unit is no place for a secret, so the
variables that matter are kept in a private file, and put back as the daemon starts.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic import BaseModel, Field, ValidationError

from ploomy.agents.environment import COMMON, allowed
from ploomy.agents.shims import MANAGERS_VARIABLES
from ploomy.errors import PloomyError
from ploomy.service.private import write_private
from ploomy.settings import Settings, load_settings, ploomy_home

TOOLS = ("claude", "codex", "node", "git")
# These belong to one login. The service manager gives the service its own.
_OF_THE_LOGIN = (
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "TMPDIR",
    "DBUS_*",
    "XDG_RUNTIME_DIR",
    "PWD",
    "_",
)
_CARRIED = (
    *("PLANNER_*", "PLANCIA_HOME", "OPENAI_API_KEY", "TZ"),
    *COMMON,
    *("GIT_SSL_*", "GIT_PROXY_SSL_*", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_*SYSTEM", "GIT_EXEC_PATH"),
    *("CURL_CA_BUNDLE", "DEVELOPER_DIR"),
    *MANAGERS_VARIABLES,
)
_NAMES_A_PATH = (
    *("*_PATH", "*_DIR", "*_HOME", "*_FILE", "*_CA_*", "*_CAINFO", "*_CAPATH"),
    *("GIT_*SSL_CERT", "GIT_*SSL_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
)


class Record(BaseModel):
    settings_file: Path | None
    variables: dict[str, str] = Field(repr=False)
    path: str

    def save(self) -> None:
        write_private(record_file(), self.model_dump_json(indent=2).encode())

    def adopt(self) -> Settings:
        """Make this process's variables those of the shell, and read the settings as it did."""
        for name in _carried(os.environ):
            del os.environ[name]
        os.environ.update(self.variables)
        return load_settings(self.settings_file, use_local_file=False)


def record_file() -> Path:
    return ploomy_home() / "service.json"


def read_record() -> Record | None:
    try:
        return Record.model_validate_json(record_file().read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def settings_or_the_services(env_file: Path | None) -> Settings:
    """The service's settings stand in where this shell and folder name no App."""
    settings = load_settings(env_file)
    if settings.has_app or env_file or not (record := read_record()):
        return settings
    is_gone = record.settings_file and not record.settings_file.exists()
    return settings if is_gone else record.adopt()


def record_of(settings: Settings) -> Record:
    # The environment wins, so a copy of the file's own value would mask every later edit.
    in_file: dict[str | None, str | None] = {}
    if settings.file:
        with settings.file.open(encoding="utf-8-sig") as file:
            in_file = {entry.key: entry.value for entry in parse_stream(file)}
    shell = {
        name: _anchored(name, value)
        for name in _carried(settings.environment)
        if (value := os.environ.get(name, "")).strip()
    }
    return Record(
        settings_file=settings.file,
        variables={name: value for name, value in shell.items() if value != in_file.get(name)},
        path=_lasting_path(settings.environment.get("PATH", "")),
    )


def tools_on(path: str) -> dict[str, str | None]:
    return {tool: shutil.which(tool, path=path) for tool in TOOLS}


def _carried(environment: Mapping[str, str]) -> list[str]:
    # Imported here because every command loads this module, and should start fast.
    from ploomy.agents import claude, codex, codex_config
    from ploomy.sandbox import toolchains

    patterns = [
        *_CARRIED,
        *allowed(environment, claude.variables_needed(environment)),
        *codex.USERS_VARIABLES,
        *toolchains.variables_read(environment),
    ]
    with suppress(PloomyError):
        config = codex_config.users_config(environment)
        patterns += (*config.credentials, *config.variables)
    return [
        name
        for name in sorted(environment)
        if _matches(name, *patterns) and not _matches(name, *_OF_THE_LOGIN)
    ]


def _matches(name: str, *patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _anchored(name: str, value: str) -> str:
    """The service starts in another folder."""
    relative = _matches(name, *_NAMES_A_PATH) and not value.startswith(("/", "~", "$"))
    return str(Path(value).absolute()) if relative else value


def _lasting_path(path: str) -> str:
    """The shell's PATH. A tool's folder may be a link that goes with the shell, as fnm's does."""
    homes = {Path(found).parent for found in tools_on(path).values() if found}
    folders: list[Path] = []
    for folder in map(Path, path.split(":")):
        if folder.is_absolute() and os.access(folder, os.X_OK):
            folders += [folder, folder.resolve()] if folder in homes else [folder]
    return ":".join(dict.fromkeys(map(str, folders)))
