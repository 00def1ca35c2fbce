"""The part of the user's Codex config that says which model to use and how to reach it.

Runs ignore the file, since it also starts MCP servers and hooks. This part goes back as arguments.
"""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ploomy.agents.cli_agent import Unavailable
from ploomy.agents.codex_events import FAULTS
from ploomy.agents.environment import SECRET_NAME, URL_PASSWORD, settings_file

PASSED_BACK = (
    *("model_reasoning_effort", "model_provider"),
    *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
)


@dataclass(frozen=True)
class Config:
    model: str | None
    settings: dict[str, Any]
    credentials: dict[str, str]
    """A custom provider's secrets. They go in the environment: anyone can list arguments."""
    needs_login: bool
    lacks_key: bool


def users_config(environment: Mapping[str, str]) -> Config:
    try:
        text = settings_file(environment, "CODEX_HOME", ".codex", "config.toml").decode()
        return _config(tomllib.loads(text), environment)
    except (OSError, ValueError, TypeError, AttributeError):
        raise Unavailable(FAULTS.bad_settings("config.toml", "cannot be read")) from None


def _config(users: dict[str, Any], environment: Mapping[str, str]) -> Config:
    settings = {name: users[name] for name in PASSED_BACK if name in users}
    chosen = users.get("model_provider", "openai")
    provider = dict(users.get("model_providers", {}).get(chosen, {}))
    credentials = _move_credentials(provider, environment)
    if provider:
        settings["model_providers"] = {chosen: provider}
    if URL_PASSWORD.search(toml(settings)) or SECRET_NAME.search(_query_names(settings, provider)):
        problem = "has a secret in a URL, which belongs in `env_key` or `http_headers`"
        raise Unavailable(FAULTS.bad_settings("config.toml", problem))
    return Config(
        model=users.get("model"),
        settings=settings,
        credentials=credentials,
        needs_login=chosen == "openai" or bool(provider.get("requires_openai_auth")),
        lacks_key="env_key" in provider and provider["env_key"] not in credentials,
    )


def _move_credentials(provider: dict[str, Any], environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that the provider names, after making it name one for each inline secret."""
    headers = provider.get("env_http_headers", {})
    named = [provider.get("env_key", ""), *headers.values()]
    credentials = {name: environment[name] for name in named if environment.get(name)}
    if token := provider.pop("experimental_bearer_token", None):
        credentials.setdefault(provider.setdefault("env_key", "PLOOMY_PROVIDER_KEY"), token)
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        if headers.get(header) not in credentials:
            name = f"PLOOMY_PROVIDER_HEADER_{number}"
            credentials[name] = value
            provider.setdefault("env_http_headers", {})[header] = name
    return credentials


def _query_names(settings: dict[str, Any], provider: dict[str, Any]) -> str:
    in_urls = re.findall(r"[?&]([\w-]+)=", toml(settings))
    return " ".join([*in_urls, *provider.get("query_params", {})])


def toml(value: object) -> str:
    """One value in TOML's inline form, which differs from JSON only in its tables."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
