"""Where Claude Code keeps its settings. Both its sign-in and its deny rules are read from them."""

import json
import plistlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
MANAGED_PREFERENCES = Path("/Library/Managed Preferences")


def users_folder(environment: Mapping[str, str]) -> Path:
    moved = environment.get("CLAUDE_CONFIG_DIR")
    return Path(moved or Path(environment.get("HOME", "/"), ".claude")).absolute()


def managed_settings(environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """An organisation's, from its server and on this machine. No flag stops Claude obeying them."""
    files = [users_folder(environment) / "remote-settings.json"]
    for folder in MANAGED_FOLDERS:
        files += [
            folder / "managed-settings.json",
            *sorted(folder.glob("managed-settings.d/*.json")),
        ]
    for whose in ("", environment.get("USER", "")):
        files.append(MANAGED_PREFERENCES / whose / "com.anthropic.claudecode.plist")
    return [settings_at(file) for file in files]


def settings_at(file: Path) -> dict[str, Any]:
    try:
        content = file.read_bytes()
        return dict(plistlib.loads(content)) if file.suffix == ".plist" else settings_in(content)
    except (OSError, ValueError):
        return {}


def variables_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    return settings["env"] if isinstance(settings.get("env"), dict) else {}


def settings_in(content: bytes) -> dict[str, Any]:
    """Empty where they make no sense, since Claude then takes nothing from them either."""
    try:
        settings = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
