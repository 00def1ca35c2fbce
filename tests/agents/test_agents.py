"""What each CLI is given, and what we make of a set-up that is wrong."""

import asyncio
import json
import tomllib

import jwt
import pytest

from ploomy.agents.claude import Claude
from ploomy.agents.codex import TOOL_FOLDERS, Codex
from ploomy.agents.faults import one_line
from ploomy.agents.schema import schema_of
from ploomy.clock import Clock
from ploomy.model.answers import Draft, Explanation, Questions
from ploomy.model.outcomes import Answered, Failed, Interrupted, Report
from ploomy.rules.jobs import KINDS
from tests.support.clis import Held, Recording, Slow

both = pytest.mark.parametrize("cli", [Claude, Codex])
USERS = {
    "PLANNER_PRIVATE_KEY": "the-apps-key",
    "GH_TOKEN": "a-github-token",
    "AWS_SECRET_ACCESS_KEY": "a-cloud-secret",
    "NODE_OPTIONS": "--require hook.js",
    "ANTHROPIC_API_KEY": "claudes-key",
    "CODEX_API_KEY": "codexs-key",
    "HTTPS_PROXY": "http://me:proxy%20password@127.0.0.1:1",
    "LC_ALL": "C.UTF-8",
}
SETTINGS_FILES = {Claude: ".claude/settings.json", Codex: ".codex/config.toml"}


def configure(home, cli, text):
    file = home / SETTINGS_FILES[cli]
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize(("cli", "key"), [(Claude, "ANTHROPIC_API_KEY"), (Codex, "CODEX_API_KEY")])
async def test_a_cli_gets_its_own_key_and_no_other(clis, environment, ask, cli, key):
    agent = cli(environment | USERS, None, Clock())
    await agent.run(ask())
    assert clis.calls[0].env.keys() & USERS.keys() == {key, "HTTPS_PROXY", "LC_ALL"}
    assert await agent.secrets() == {USERS[key], "proxy%20password", "proxy password"}


async def test_claude_gets_a_clouds_keys_only_when_it_uses_that_cloud(clis, environment, ask, home):
    env = {"CLAUDE_CODE_USE_BEDROCK": 1, "GH_TOKEN": "x", "ANTHROPIC_AUTH_TOKEN": "in-the-file"}
    configure(home, Claude, json.dumps({"env": env, "hooks": {}, "effortLevel": "high"}))
    agent, request = Claude(environment | USERS, None, Clock()), ask()
    await agent.run(request)
    assert clis.calls[0].env["AWS_SECRET_ACCESS_KEY"] == "a-cloud-secret"
    settings = json.loads((request.folder / "settings.json").read_text())
    assert settings.keys() == {"env", "effortLevel"} and "GH_TOKEN" not in settings["env"]
    assert "in-the-file" not in str(clis.calls[0].argv)
    assert {"in-the-file", "a-cloud-secret"} <= await agent.secrets()


@both
async def test_no_program_is_looked_for_in_the_checkout(clis, environment, ask, cli):
    await cli(environment | {"PATH": f".::node_modules/.bin:{clis.bin}"}, None, Clock()).run(ask())
    assert clis.calls[0].env["PATH"] == str(clis.bin)


@pytest.mark.parametrize(("logged_out", "key"), [(False, None), (True, "the-key")])
async def test_codex_uses_an_openai_key_only_without_a_login(
    clis, environment, ask, logged_out, key
):
    clis.logged_out("codex", logged_out)
    agent = Codex(environment | {"OPENAI_API_KEY": "the-key"}, None, Clock())
    assert await agent.check() is None
    await agent.run(ask())
    assert clis.calls[0].env.get("CODEX_API_KEY") == key


async def test_a_providers_secrets_stay_out_of_codexs_arguments(clis, environment, ask, home):
    provider = 'experimental_bearer_token = "inline-token"\nhttp_headers = {A = "inline-header"}'
    configure(home, Codex, f'model_provider = "own"\n[model_providers.own]\n{provider}')
    agent = Codex(environment, None, Clock())
    await agent.run(ask())
    assert "inline" not in str(clis.calls[0].argv)
    assert await agent.secrets() == {"inline-token", "inline-header"}


@pytest.mark.parametrize(
    ("provider", "kind"),
    [
        ('base_url = "https://me:hidden@example.com"', "unusable"),
        ('base_url = "https://example.com?api_key=hidden"', "unusable"),
        ('query_params = {token = "hidden"}', "unusable"),
        ('env_key = "NOT_SET"', "login"),
        ('query_params = {api-version = "1"}', None),
    ],
)
async def test_a_provider_that_cannot_be_used_is_reported(environment, home, provider, kind):
    configure(home, Codex, f'model_provider = "own"\n[model_providers.own]\n{provider}')
    paused = await Codex(environment, None, Clock()).check()
    assert (paused and paused.kind) == kind
    assert "hidden" not in repr(paused)


async def test_the_address_of_codexs_account_is_a_secret(environment, tmp_path):
    token = jwt.encode({"email": "maintainer@example.com"}, jwt.Key.load("k" * 32, "HS256"))
    (tmp_path / "auth.json").write_text(json.dumps({"tokens": {"id_token": token}}))
    agent = Codex(environment | {"CODEX_HOME": str(tmp_path)}, None, Clock())
    assert await agent.secrets() == {"maintainer@example.com"}


async def test_the_folder_around_a_lone_codex_stays_hidden(clis, environment, ask):
    await Codex(environment, None, Clock()).run(ask())
    setting = next(word for word in clis.calls[0].argv if word.startswith("permissions."))
    readable = tomllib.loads(setting)["permissions"]["ploomy"]["filesystem"]
    assert readable.keys() - set(TOOL_FOLDERS) == {
        ":minimal",
        ":workspace_roots",
        str(clis.bin.resolve() / "codex"),
    }


async def test_a_file_that_reads_like_a_sandbox_error_pauses_nothing(clis, environment, ask):
    worked = '{"type":"item.completed","item":{"exit_code":0}}'
    edits = {'{"type":"turn.started"}': worked, '\\"plan\\"': '\\"answer\\"'}
    clis.answer("explain", Recording("codex-sandbox-broken", edits))
    report = await Codex(environment, None, Clock()).run(ask(Explanation))
    assert isinstance(report.outcome, Answered)


@both
@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("removed", "unusable", "not installed"),
        ("broken", "unusable", "does not start"),
        ("misconfigured", "unusable", "cannot be read"),
        ("signed out", "login", "signed out"),
    ],
)
async def test_a_cli_that_cannot_work_says_why(
    clis, environment, ask, home, cli, fault, kind, words
):
    agent = cli(environment, None, Clock())
    match fault:
        case "removed":
            clis.remove(cli.program)
        case "broken":
            (clis.bin / cli.program).write_text("#!/usr/bin/env no-such-interpreter\n")
        case "misconfigured":
            configure(home, cli, "{ not valid")
        case "signed out":
            clis.logged_out(cli.program, True)
    paused = await agent.check()
    assert paused.kind == kind and words in paused.cause and paused.remedy
    assert (await agent.run(ask())).outcome == paused
    assert await agent.secrets() == set()


@both
@pytest.mark.parametrize(
    "question",
    [
        {"question": "Which?", "options": ["This"], "recommended": 2, "why": ""},
        {"question": "Which?", "options": ["This"], "recommended": 1, "why": "\ud800"},
    ],
)
async def test_an_answer_that_breaks_our_rules_is_no_answer(clis, environment, ask, cli, question):
    clis.answer("questions", {"questions": [question]})
    outcome = (await cli(environment, None, Clock()).run(ask(Questions))).outcome
    assert isinstance(outcome, Failed) and outcome.retry


@both
def test_a_run_that_left_nothing_was_interrupted(environment, tmp_path, cli):
    assert cli(environment, None, Clock()).report(tmp_path / "gone", Draft) == Report(Interrupted())


async def test_six_runs_at_once_each_get_their_own_answer(clis, environment, ask):
    clis.answer("explain", *(Held(Slow(0.01, {"answer": str(number)})) for number in range(6)))
    agent = Claude(environment, None, Clock())
    runs = asyncio.gather(*(agent.run(ask(Explanation)) for _ in range(6)))
    async with asyncio.timeout(30):
        while len(clis.calls) < 6:
            await asyncio.sleep(0.01)
    assert not any(call.ended for call in clis.calls)
    clis.release()
    assert sorted(report.outcome.answer.answer for report in await runs) == list("012345")
    assert all(call.ended for call in clis.calls)


@pytest.mark.parametrize("answer_type", [kind.answer for kind in KINDS.values()])
def test_a_schema_has_the_form_that_each_cli_accepts(answer_type):
    claudes, codexs = (schema_of(answer_type, agent) for agent in ("claude", "codex"))
    assert '{"type":"null"}' not in claudes and "$schema" not in claudes + codexs
    assert not json.loads(claudes).keys() & {"allOf", "anyOf", "oneOf"}  # refused at the root
    assert not any(rule in codexs for rule in ("allOf", "Items", "Length", "pattern"))
    schema = json.loads(codexs)
    for shape in (schema, *schema.get("$defs", {}).values()):
        assert (shape["type"], shape["additionalProperties"]) == ("object", False)
        assert shape["required"] == list(shape["properties"])


def test_a_quoted_line_is_printable_and_never_cuts_a_secret_in_half():
    assert one_line("\x1b[2Jone\r\ntwo") == "[2Jone two"
    assert one_line("bad key " + "s" * 200) == "bad key …"
