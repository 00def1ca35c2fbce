"""The manual's workflow, as written, from an approval on the stand-in GitHub to a pull request."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.checkout import git
from tests.support.phases import DEFAULT_ANSWERS, DRAFT
from tests.support.written_tests import FILES, writes

ROOT = Path(__file__).parents[2]
WORKFLOW = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/acting.md").read_text())[1]
SHELL_WORDS = "$(touch pwned) `touch pwned` '; touch pwned; '"
REPORT = "::error::Done.\nCloses #2 @everyone"
PROGRAMS = {
    # The agent that writes. `ploomy check` gets the usual stand-in.
    "claude": """
        case "$*" in *acceptEdits*) ;; *) exec "{clis}/claude" "$@" ;; esac
        cat > "{temp}/prompt"
        env > "{temp}/environment"
        echo 'def greet(name): ...' > app.py
        echo '{report}'
    """,
    "gh": """printf '%s\\0' "$@" > "{temp}/gh" """,
}


@pytest.fixture
def world(real_time_world):
    world = real_time_world
    world.repo.private = False
    world.repo.push({".github/ploomy.toml": f'app = "{world.hub.bot_login[: -len("[bot]")]}"\n'})
    world.clis.answer("draft", DRAFT | {"title": f"Greet {SHELL_WORDS}"})
    return world


def planned(world, *commands):
    issue = world.labelled(title=f"An outsider's {SHELL_WORDS}", body=SHELL_WORDS, by="stranger")
    assert world.command("run", "--once").returncode == 0
    for command in commands:
        issue.say(command)
        assert world.command("run", "--once").returncode == 0
    return issue


class Runner:
    """The stand-in takes no pushes, so they go to a repository of their own."""

    def __init__(self, world):
        self.world = world
        self.temp, self.clone, self.pushed = (world.root / it for it in ("temp", "clone", "pushed"))
        (self.temp / "bin").mkdir(parents=True)
        for name, script in PROGRAMS.items():
            script = script.format(clis=world.clis.bin, temp=self.temp, report=REPORT)
            (self.temp / "bin" / name).write_text(f"#!/bin/sh\n{script}")
            (self.temp / "bin" / name).chmod(0o755)
        (self.temp / "bin/ploomy").symlink_to(Path(sys.executable).with_name("ploomy"))
        git(world.root, "clone", "-q", "--depth=1", world.repo.clone_url, self.clone)
        git(world.root, "clone", "-q", "--bare", world.repo.clone_url, self.pushed)
        git(self.clone, "remote", "set-url", "--push", "origin", self.pushed)

    def run(self):
        """Each step after the installation, until one fails. Returns the last."""
        expressions = {
            "github.event.issue.number": "1",
            "github.token": self.world.hub.tokens[-1],
            "secrets.ANTHROPIC_API_KEY": "dummy-anthropic-key",
        }
        job, _checkout, _install, *steps = WORKFLOW.split("\n      - ")
        for step in steps:
            head, script = step.split("run: |\n")
            assert "${{" not in script
            variables = re.findall(r"(\w+): \$\{\{ (\S+) \}\}", job + head)
            done = subprocess.run(
                ["bash", "-ec", textwrap.dedent(script)],
                cwd=self.clone,
                env=self._environment() | {name: expressions[it] for name, it in variables},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                break
        return done

    def pull_request(self):
        command, verb, draft, *options = (self.temp / "gh").read_text().split("\0")[:-1]
        assert (command, verb) == ("pr", "create")
        return dict([draft.split("="), *zip(options[::2], options[1::2], strict=True)])

    def _environment(self):
        return {
            "HOME": str(self.temp),
            "PATH": f"{self.temp}/bin:{self.world.root}/tools:/usr/bin:/bin",
            "PLANNER_GITHUB_API_URL": self.world.hub.api_url,
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_REPOSITORY": "acme/widgets",
            "GITHUB_RUN_ID": "7",
            "GITHUB_RUN_ATTEMPT": "1",
        }


@pytest.mark.parametrize(("verdict", "draft"), [("done", "false"), ("missing", "true")])
def test_an_approved_plan_becomes_a_pull_request_and_words_stay_words(world, verdict, draft):
    verdicts = [{"step": 1, "verdict": verdict, "evidence": "See `greet`."}]
    world.clis.answer("check", DEFAULT_ANSWERS["check"] | {"step_verdicts": verdicts})
    issue, runner = planned(world, "/ploomy approve"), Runner(world)
    done = runner.run()
    assert done.returncode == 0, done.stderr

    prompt = (runner.temp / "prompt").read_text()
    assert world.plan_file(issue) in prompt and "touch pwned" in prompt and "outsider" not in prompt
    assert "GH_TOKEN" not in (runner.temp / "environment").read_text()
    summary = (runner.temp / "summary").read_text()
    assert textwrap.indent(REPORT, "    ") in summary and f"    {verdict}" in summary
    pull = runner.pull_request()
    assert (pull["--draft"], pull["--title"]) == (draft, "Carry out the plan for #1")
    assert re.findall(r"[#@]\w+", pull["--body"]) == ["#1"] and "Closes #1" in pull["--body"]
    assert git(runner.pushed, "diff", "--name-only", "main", pull["--head"]) == "app.py"
    assert not list(world.root.rglob("pwned"))


def test_the_plans_tests_are_in_the_pull_request(world):
    writes(world)
    world.environment["PLANNER_RUN_TESTS"] = "acme/widgets"
    planned(world, "/ploomy approve")
    runner = Runner(world)
    assert runner.run().returncode == 0
    changed = git(runner.pushed, "diff", "--name-only", "main", runner.pull_request()["--head"])
    assert set(changed.split()) == {"app.py", *FILES}


def test_a_label_that_a_person_set_starts_no_agent(world):
    planned(world).label("plan-approved")
    runner = Runner(world)
    done = runner.run()
    assert done.returncode == 1 and "not known to be approved" in done.stderr
    assert not (runner.temp / "prompt").exists() and not (runner.temp / "gh").exists()


def test_a_file_of_an_earlier_release_is_passed_on_without_its_title_and_review(world):
    issue = planned(world)
    old = json.loads((ROOT / "tests/store/release_1.json").read_text())["plan"]
    world.repo.push({".plans/1.plan.md": "\ufeff" + old.replace("\n", "\r\n")}, "ploomy/issue-1")
    for _ in range(2):  # the edit has to be announced first
        issue.say("/ploomy approve")
        assert world.command("run", "--once").returncode == 0
    runner = Runner(world)
    done = runner.run()
    assert done.returncode == 0, done.stderr
    prompt = (runner.temp / "prompt").read_text()
    assert "Steps" in prompt and "## Review" not in prompt and old.split("\n")[0] not in prompt
