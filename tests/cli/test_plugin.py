"""The plugin in the real CLIs, whose scripted model runs the skills' commands as written."""

import json
import re
import shlex
import shutil

import pytest

from tests.support.checkout import git
from tests.support.outer_agent import ROOT, OuterAgent
from tests.support.world import ASKS, READY

both = pytest.mark.parametrize("cli", ["claude", "codex"])
UNCONFINED = {"claude": (), "codex": ("-s", "danger-full-access")}
REQUEST = "- Greet people.\n- Don't expand $HOME."
# The scratch home is under /tmp, which a real one is not.
CODEX_SANDBOX = ("-s", "workspace-write", "-c", "sandbox_workspace_write.exclude_slash_tmp=true")
WITH_NETWORK = ("-c", "sandbox_workspace_write.network_access=true")


def commands_of(skill):
    text = (ROOT / "plugin/skills" / skill / "SKILL.md").read_text()
    return [each.strip() for each in re.findall(r"(?s)```sh\n(.*?)```", text)]


PLAN, ANSWER = commands_of("plan")


@pytest.fixture
def agent(home, checkout):
    with OuterAgent(home, checkout) as agent:
        yield agent


def sandbox(cli, home, **more):
    """The options that turn it on."""
    if cli == "codex":
        return CODEX_SANDBOX
    if not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("Claude's sandbox needs bwrap and socat")
    settings = {"sandbox": {"enabled": True, "failIfUnavailable": True, **more}}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    return ()


@both
def test_the_plugin_installs_and_its_commands_make_a_plan(agent, cli):
    agent.install_plugin(cli)
    agent.answer("questions", ASKS, READY)
    options = UNCONFINED[cli]
    printed, code = agent.run(cli, PLAN.replace("'REQUEST'", shlex.quote(REQUEST)), *options)
    assert code == 3, printed
    assert "ploomy:plan" in agent.seen and "ploomy:carry-out" in agent.seen
    ref = re.search(r'"ref": "(.+?)"', printed)[1]

    answer = ANSWER.replace("REF", ref).replace("ANSWER", "1B")
    printed, code = agent.run(cli, answer, *options, prompt="THE OUTER CONVERSATION")
    assert code == 0 and '"title": "Greet by name"' in printed
    assert {each.cli for each in agent.requests} == {"claude", "codex"}
    prompt = agent.requests[0].body["messages"][0]["content"][-1]["text"]
    material = json.loads(prompt.partition("\n## Material\n")[2])
    assert json.dumps(REQUEST) in json.dumps(material)
    for each in agent.requests:
        assert "OUTER CONVERSATION" not in each.text and "carry-out" not in each.text


@both
def test_the_outer_agents_variables_reach_none_of_our_runs(agent, cli, real_time_world):
    clis = real_time_world.clis
    options = UNCONFINED[cli]
    printed, code = agent.run(cli, f"env; PATH={clis.bin}:$PATH ploomy plan Greet", *options)
    assert code == 0, printed
    added = set(re.findall(r"(?m)^((?:CLAUDE|CODEX|GIT|AI_)\w*)=", printed)) - set(agent.variables)
    assert added & {"CLAUDECODE", "CODEX_THREAD_ID"}
    assert clis.calls and not any(added & set(call.env) for call in clis.calls)


@pytest.mark.parametrize(
    ("cli", "options", "command", "expected"),
    [
        ("claude", (), "ploomy plan Greet", 1),
        ("codex", (), "ploomy plan Greet", 1),
        ("codex", (), "ploomy check", 2),
        ("codex", WITH_NETWORK, "ploomy plan Greet", 1),
    ],
)
def test_in_a_sandbox_the_error_says_what_to_allow(agent, home, cli, options, command, expected):
    printed, code = agent.run(cli, command, *sandbox(cli, home), *options)
    assert code == expected and f"~/.{cli}/" in printed.partition("let it run outside")[2]
    assert agent.requests == []


@both
def test_allowing_what_the_error_says_is_enough(agent, home, cli):
    command = PLAN.replace("'REQUEST'", shlex.quote(REQUEST))
    printed, _ = agent.run(cli, command, *sandbox(cli, home))
    line = re.search(r"or with (.+) in ~/", printed)[1]
    assert line in (ROOT / "docs/agents.md").read_text()
    if cli == "codex":
        (home / ".codex/rules").mkdir(exist_ok=True)
        (home / ".codex/rules/default.rules").write_text(line)
    more = json.loads(f"{{{line}}}")["sandbox"] if cli == "claude" else {}
    printed, code = agent.run(cli, command, *sandbox(cli, home, **more))
    assert code == 0, printed
    assert {each.cli for each in agent.requests} == {"claude", "codex"}


def test_a_reviewer_that_cannot_start_in_the_sandbox_says_what_to_allow(agent, home):
    (home / ".ploomy").mkdir()
    (home / "scratch").mkdir()
    agent.variables["TMPDIR"] = str(home / "scratch")
    opened = (*CODEX_SANDBOX, *WITH_NETWORK, "--add-dir", home / ".ploomy")
    printed, code = agent.run("codex", "ploomy plan Greet", *opened)
    assert code == 0 and "Codex's sandbox does not start" in printed, printed
    assert printed.count("let it run outside") == 1


@both
def test_the_other_skills_commands_hand_off_the_next_approved_plan(cli, home, real_time_world):
    world, clone = real_time_world, home / "clone"
    world.repo.private = False
    world.repo.push({".github/ploomy.toml": f'app = "{world.hub.bot_login[: -len("[bot]")]}"\n'})
    issue = world.labelled()
    world.command("run", "--once")
    issue.say("/ploomy approve")
    world.command("run", "--once")
    git(home, "clone", "-q", world.repo.clone_url, clone)
    find, take = commands_of("carry-out")
    with OuterAgent(home, clone) as agent:
        agent.variables["PLANNER_GITHUB_API_URL"] = world.hub.api_url
        listed, _ = agent.run(cli, find, *UNCONFINED[cli])
        ref = re.search(r'"ref": "(.+?)"', listed)[1]
        printed, code = agent.run(cli, take.replace("REF", ref), *UNCONFINED[cli])
    assert code == 0 and world.plan_file(issue).strip() in printed
