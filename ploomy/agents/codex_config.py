"""The part of the user's Codex config that says which model to use and how to reach it.

Runs ignore the file, since it also starts MCP servers and hooks. This part goes back as arguments.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from io import StringIO
from typing import Any

from dotenv import dotenv_values

from ploomy.agents.cli_agent import Unavailable
from ploomy.agents.codex_events import FAULTS
from ploomy.agents.environment import SECRET_NAME, URL_PASSWORD, allowed, needed_by, settings_file

PASSED_BACK = (
    *("model_reasoning_effort", "model_provider"),
    *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
    *("forced_login_method", "forced_chatgpt_workspace_id", "oss_provider", "service_tier"),
    *("model_catalog_json", "model_context_window", "model_auto_compact_token_limit"),
    *("model_verbosity", "model_reasoning_summary"),
)


@dataclass(frozen=True)
class Config:
    model: str | None
    settings: dict[str, Any]
    credentials: dict[str, str]
    """A custom provider's secrets. They go in the environment: anyone can list arguments."""
    variables: dict[str, str]
    """Others that the provider needs: a cloud's, or those of the command that fetches its key."""
    own_variables: dict[str, str]
    """Those in the `.env` of Codex's folder, which Codex loads by itself."""
    needs_login: bool
    missing_key: str | None
    """The provider's variable, if it is set nowhere."""


def users_config(environment: Mapping[str, str]) -> Config:
    try:
        dotenv = own_file(environment, ".env").decode(errors="replace")
        own = dotenv_values(stream=StringIO(dotenv))
        return _config(
            users_settings(environment), environment, {n: v for n, v in own.items() if v}
        )
    except (OSError, ValueError, TypeError, AttributeError):
        raise Unavailable(FAULTS.bad_settings("config.toml", "cannot be read")) from None


def users_settings(environment: Mapping[str, str]) -> dict[str, Any]:
    return tomllib.loads(own_file(environment, "config.toml").decode())


def own_file(environment: Mapping[str, str], name: str) -> bytes:
    return settings_file(environment, "CODEX_HOME", ".codex", name)


def _config(users: dict[str, Any], environment: Mapping[str, str], own: dict[str, str]) -> Config:
    settings = {name: users[name] for name in PASSED_BACK if name in users}
    chosen = users.get("model_provider", "openai")
    provider = dict(users.get("model_providers", {}).get(chosen, {}))
    credentials = _move_credentials(provider, {**environment, **own})
    needed = ["AWS_*"] if "bedrock" in chosen or "aws" in provider else []
    if auth := provider.get("auth"):
        needed += needed_by(
            shlex.join([auth.get("command", ""), *auth.get("args", ())]), environment
        )
    key = provider.get("env_key")
    if provider:
        settings["model_providers"] = {chosen: provider}
    if URL_PASSWORD.search(toml(settings)) or SECRET_NAME.search(_query_names(settings, provider)):
        problem = "has a secret in a URL, which belongs in `env_key` or `http_headers`"
        raise Unavailable(FAULTS.bad_settings("config.toml", problem))
    return Config(
        model=users.get("model"),
        settings=settings,
        credentials=credentials,
        variables=allowed(environment, needed),
        own_variables=own,
        needs_login=chosen == "openai" or bool(provider.get("requires_openai_auth")),
        missing_key=None if key in credentials else key,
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
