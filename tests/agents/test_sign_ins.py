"""A sign-in that works in the plain CLI works in a run."""

import json
import os
import pwd
import subprocess
from types import SimpleNamespace

import pytest

from ploomy import claude_settings
from ploomy.agents import codex
from ploomy.agents.claude import HELPERS, Claude
from ploomy.agents.codex import Codex
from ploomy.agents.dropped import dropped_settings
from ploomy.clock import Clock
from ploomy.service.record import record_of
from ploomy.settings import load_settings
from tests.support.deny_rules import write

OURS = {
    "PLANNER_PRIVATE_KEY": "the-apps-key",
    "GH_TOKEN": "a-github-token",
    "HOMEBREW_GITHUB_API_TOKEN": "another",
    "RELEASES": f"ghp_{'a' * 36}",
}
PROVIDER = 'model_provider = "own"\n[model_providers.own]\nname = "Own"\nbase_url = "{}/v1"\n'


def configure(home, **settings):
    write(home / ".claude/settings.json", json.dumps(settings))


@pytest.mark.parametrize("where", ["environment", "settings"])
async def test_a_key_helper_gets_its_variable_and_runs_outside_the_checkout(
    real, models, ask, home, checkout, where
):
    write(home / "key.sh", ". ./inner.sh")
    write(home / "inner.sh", 'echo "$CORP_KEY"')
    write(checkout / "key.sh", "echo the-repositorys")
    wanted = {"CORP_KEY": "from-the-helper"}
    configure(home, apiKeyHelper="sh key.sh", env=wanted if where == "settings" else {})
    del real["ANTHROPIC_API_KEY"]
    agent = Claude(real | (wanted if where == "environment" else {}), None, Clock())
    await agent.run(ask())
    assert models.requests[-1].headers["x-api-key"] == "from-the-helper"
    assert "from-the-helper" in await agent.secrets()


@pytest.mark.parametrize("helper", HELPERS)
async def test_no_helper_brings_claude_our_secrets(clis, environment, ask, home, helper):
    configure(home, **{helper: f"echo {' '.join(OURS)}"}, env=OURS, modelOverrides={"a": "b"})
    request = ask()
    await Claude(environment | OURS | {"CORP": "1", "OPENAI_API_KEY": "k"}, None, Clock()).run(
        request
    )
    settings = json.loads((request.folder / "settings.json").read_text())
    given = clis.calls[0].env | settings["env"]
    assert "CORP" in given and not given.keys() & {*OURS, "OPENAI_API_KEY"}
    assert helper in settings and settings["modelOverrides"] == {"a": "b"}


async def test_a_cloud_that_an_organisation_chose_gets_its_variables(
    clis, environment, ask, tmp_path, monkeypatch
):
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDERS", (tmp_path,))
    write(tmp_path / "managed-settings.json", '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}')
    await Claude(environment | {"AWS_PROFILE": "work"}, None, Clock()).run(ask())
    assert clis.calls[0].env["AWS_PROFILE"] == "work"


async def test_codex_on_bedrock_gets_its_variables(clis, environment, ask, home):
    write(home / ".codex/config.toml", 'model_provider = "amazon-bedrock"')
    aws = {"AWS_BEARER_TOKEN_BEDROCK": "a-bedrock-key", "AWS_REGION": "eu-west-1"}
    agent = Codex(environment | aws | OURS, None, Clock())
    await agent.run(ask())
    assert aws.items() <= clis.calls[0].env.items() and not clis.calls[0].env.keys() & OURS.keys()
    assert await agent.secrets() == {"a-bedrock-key"}


@pytest.mark.parametrize("how", ["dotenv", "command"])
async def test_codex_finds_its_providers_key(real, models, ask, home, how):
    provider = PROVIDER.format(models.url)
    if how == "dotenv":
        provider += 'env_key = "OWN_KEY"'
        write(home / ".codex/.env", "OWN_KEY=the-providers-key")
    else:
        provider += 'auth = {command = "sh", args = ["-c", "echo $OWN_KEY"]}'
        real["OWN_KEY"] = "the-providers-key"
    write(home / ".codex/config.toml", provider)
    agent = Codex(real, None, Clock())
    assert await agent.check() is None
    await agent.run(ask())
    assert models.requests[-1].headers["authorization"] == "Bearer the-providers-key"
    assert "the-providers-key" in await agent.secrets()


async def test_a_missing_sign_in_has_its_own_remedy(clis, environment, home):
    write(home / ".codex/config.toml", PROVIDER.format("http://127.0.0.1") + 'env_key = "OWN_KEY"')
    assert "OWN_KEY" in (await Codex(environment, None, Clock()).check()).cause
    clis.logged_out("claude", True)
    assert "claude setup-token" in (await Claude(environment, None, Clock()).check()).remedy


async def test_the_sandbox_is_probed_with_the_accounts_shell(real, tmp_path, monkeypatch):
    shell = write(tmp_path / "brew/bin/bash", '#!/bin/sh\nexec /bin/sh "$@"')
    shell.chmod(0o755)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_shell=str(shell)))
    assert "sandbox" in (await Codex(real, None, Clock()).check()).cause
    monkeypatch.setattr(codex, "TOOL_FOLDERS", (str(shell.parent),))
    assert await Codex(real, None, Clock()).check() is None


def test_the_service_keeps_what_a_helper_needs(home, monkeypatch):
    write(home / "key.sh", 'vault read "$CORP_PATH_NAME" $GH_TOKEN')
    configure(home, apiKeyHelper="~/key.sh")
    shell = {"CORP_PATH_NAME": "a", "VAULT_ADDR": "b", "UNRELATED": "c", "GH_TOKEN": "d"}
    for name, value in shell.items():
        monkeypatch.setitem(os.environ, name, value)
    kept = record_of(load_settings(None)).variables
    assert kept.keys() & shell.keys() == {"CORP_PATH_NAME", "VAULT_ADDR"}


def test_settings_that_a_run_does_not_use_are_named(environment, home, checkout):
    configure(home, model="kept", futureAuthHelper="x", hooks={})
    write(home / ".codex/config.toml", 'model = "kept"\nfuture_provider = "x"')
    subprocess.run(["git", "init", "-q", checkout], check=True)
    project = {"apiKeyHelper": "x", "env": {"CLAUDE_CODE_USE_BEDROCK": "1", "DEBUG": "1"}}
    write(checkout / ".claude/settings.local.json", json.dumps(project))
    assert list(dropped_settings(environment, checkout / "web").values()) == [
        ["futureAuthHelper"],
        ["apiKeyHelper", "CLAUDE_CODE_USE_BEDROCK"],
        ["future_provider"],
    ]
