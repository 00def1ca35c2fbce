"""Writing the App's key, and its lines in the settings file."""

from collections.abc import Mapping
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from ploomy.service.private import write_private
from ploomy.settings import Credentials, Settings


def settings_path(settings: Settings) -> Path:
    return settings.file or settings.home / ".env"


def save_app(settings: Settings, credentials: Credentials) -> Path:
    """The key goes first, under its App's id, so that it replaces no other App's."""
    key = settings.home / f"app-{credentials.app_id}.pem"
    write_private(key, credentials.private_key.encode())
    values = {"PLANNER_APP_ID": credentials.app_id, "PLANNER_PRIVATE_KEY_PATH": str(key)}
    if "github_api_url" in settings.model_fields_set:
        values["PLANNER_GITHUB_API_URL"] = settings.github_api_url
    save_values(settings_path(settings), values)
    return key


def save_values(path: Path, values: Mapping[str, str]) -> None:
    """Set these, each in its old place if it has one, and leave every other line as it is."""
    text = path.read_text("utf-8-sig") if path.exists() else ""
    lines = {name: f"{name}={_written(value)}\n" for name, value in values.items()}
    kept = ""
    for entry in parse_stream(StringIO(text)):
        old = entry.original.string
        if entry.key and entry.key in values:
            kept += old[: len(old) - len(old.lstrip())] + lines.pop(entry.key, "")
        else:
            kept += old
    if kept and not kept.endswith("\n"):
        kept += "\n"
    write_private(path, (kept + "".join(lines.values())).encode())


def _written(value: str) -> str:
    if all(each.isalnum() or each in "/.,:_-" for each in value):
        return value
    return '"{}"'.format(value.replace("\\", "\\\\").replace('"', '\\"'))
