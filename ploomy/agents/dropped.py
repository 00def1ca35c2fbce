"""Settings that choose a provider, credentials or a model in the plain CLI, and not in a run."""

import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ploomy.agents import claude, codex_config
from ploomy.agents.environment import matches
from ploomy.claude_settings import PROJECT_SETTINGS, settings_at, users_folder, variables_in
from ploomy.model.roles import ABILITIES, AgentName

_CHOOSES = re.compile(r"model|provider|login|auth|credential|helper|base_url", re.IGNORECASE)
# These serve tools and features that a run does not have.
_UNUSED = re.compile(r"mcp|otel|advisor|subagent|teammate|review_model|author", re.IGNORECASE)


def dropped_settings(
    environment: Mapping[str, str], folder: Path, agents: Collection[AgentName] = tuple(ABILITIES)
) -> dict[str, list[str]]:
    """Their names, by file. A project's are never used, since they can run its programs."""
    found: dict[str, list[str]] = {}
    for agent, find in (("claude", _claudes), ("codex", _codexs)):
        if agent in agents:
            found |= find(environment, _up_to_the_root(folder))
    return {file: names for file, names in found.items() if names}


def _claudes(environment: Mapping[str, str], projects: list[Path]) -> dict[str, list[str]]:
    own = users_folder(environment) / "settings.json"
    found = {str(own): [n for n in _choosing(settings_at(own)) if n not in claude.USERS_SETTINGS]}
    for file in (project / name for project in projects for name in PROJECT_SETTINGS):
        settings = settings_at(file)
        found[str(file)] = _choosing(settings) + [
            name
            for name in variables_in(settings)
            if matches(name, ("ANTHROPIC_*", "CLAUDE_CODE_USE_*"))
        ]
    return found


def _codexs(environment: Mapping[str, str], projects: list[Path]) -> dict[str, list[str]]:
    found = {}
    with suppress(OSError, ValueError):
        users = codex_config.users_settings(environment)
        kept = ("model", "model_providers", *codex_config.PASSED_BACK)
        found["Codex's config.toml"] = [n for n in _choosing(users) if n not in kept]
    for file in (project / ".codex/config.toml" for project in projects):
        with suppress(OSError, ValueError):
            found[str(file)] = _choosing(tomllib.loads(file.read_text(encoding="utf-8")))
    return found


def _choosing(settings: Mapping[str, Any]) -> list[str]:
    return [name for name in settings if _CHOOSES.search(name) and not _UNUSED.search(name)]


def _up_to_the_root(folder: Path) -> list[Path]:
    """The folders from this one to the top of its checkout. None outside a checkout."""
    folders = [folder, *folder.parents]
    tops = [number for number, each in enumerate(folders) if (each / ".git").exists()]
    return [each for each in folders[: tops[0] + 1] if each != Path.home()] if tops else []
