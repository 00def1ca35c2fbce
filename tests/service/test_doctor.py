import json
import os
import shutil

import pytest

from tests.support.clis import RECORDINGS
from tests.support.plancia import Plancia


@pytest.fixture
def doctor(machine):
    machine.configure()
    machine.world.repo.label("plan-request")

    def troubles():
        done = machine.ploomy("doctor", "--json")
        report = json.loads(done.text)
        assert report["ok"] == (done.code == 0)
        lines = ["{status} {name} {detail} {remedy}".format(**each) for each in report["checks"]]
        return done.code, "\n".join(line for line in lines if not line.startswith("ok"))

    return troubles


def test_a_sound_machine_passes_and_nothing_is_changed(machine, doctor):
    machine.folder.chmod(0o755)

    def files():
        return {path: path.stat()[0::6] for path in machine.home.rglob("*")}

    before = files()
    done = machine.ploomy("doctor")

    assert done.code == 0
    assert [" ".join(line.split()[:2]) for line in done.text.splitlines()] == [
        *("ok settings", "ok key", "warn privacy", "ok github", "ok clock", "ok installation"),
        *("ok label", "ok git", "ok agents", "ok claude", "ok sign-in", "ok codex"),
        *("ok database", "ok plancia", "warn service"),
    ]
    assert files() == before
    assert not machine.world.clis.calls
    assert all(
        each.method == "GET" or "access_tokens" in each.path for each in machine.hub.requests
    )


def test_what_ploomy_can_work_around_is_a_warning(machine, doctor):
    hub = machine.hub
    hub.skew = 3600
    hub.repo("stranger/spam").roles.clear()
    hub.installation("stranger").permissions.pop("contents")
    hub.repo("acme/gadgets").installation.permissions.pop("pull_requests")
    hub.repo("reporter/notes").installation.suspended = True
    machine.world.clis.logged_out("codex")
    Plancia(machine.home / ".plancia").install(schema=99)
    os.environ.update(PLANNER_POL_INTERVAL="5", ANTHROPIC_API_KEY="sk-dummy-dummy")
    machine.tool(
        "claude",
        'kind=subscription; [ -n "$ANTHROPIC_API_KEY" ] && kind=api-key\n'
        f'while read -r line; do echo "$line"; done < "{RECORDINGS}/claude-auth-status-$kind.json"',
    )

    code, said = doctor()

    assert code == 0, said
    for words in (
        "The nearest is PLANNER_POLL_INTERVAL",
        "60 min behind GitHub's",
        "acme lacks the permission Pull requests (read and write)",
        "reporter is suspended",
        "held in stranger",
        "plan-request is missing in acme/gadgets",
        "An API key overrides Claude's subscription",
        "Claude will review in its place",
        "Plancia cannot be used",
    ):
        assert words in said
    assert "sk-dummy" not in said


def test_every_vital_fault_is_named_in_one_go(machine, doctor):
    machine.world.repo.installation.permissions["contents"] = "read"
    machine.world.clis.logged_out("claude")
    machine.tool("git", "echo git version 2.30.9")
    (machine.folder / "state.db").write_text("not a database" * 100)
    (machine.folder / "plans").touch()

    code, said = doctor()

    assert code == 1
    failures = [line.split()[1] for line in said.splitlines() if line.startswith("fail")]
    assert failures == ["installation", "git", "sign-in", "folders", "database"]
    assert "Contents (read and write)" in said


def test_a_cli_that_is_too_old_is_named(machine, doctor):
    machine.world.clis.install("claude", "2.1.305")
    machine.world.clis.install("codex", "0.146.0")
    code, said = doctor()
    assert code == 1
    assert "fail claude Claude 2.1.305 is too old" in said
    assert "warn codex Codex 0.146.0 is too old" in said


def test_a_full_disk_fails(doctor, monkeypatch, home):
    full = shutil.disk_usage(home)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    code, said = doctor()
    assert code == 1 and "is full. Free some disk space" in said


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("PLANNER_CONCURRENCY", "many", "fail settings PLANNER_CONCURRENCY"),
        ("PLANNER_PRIVATE_KEY_PATH", "gone.pem", "fail key"),
        ("PLANNER_APP_ID", "7", "fail github GitHub does not accept App 7"),
    ],
)
def test_a_bad_setting_fails(machine, doctor, variable, value, words):
    os.environ[variable] = value
    code, said = doctor()
    assert code == 1 and words in said


def test_a_thousand_repositories_cost_few_requests(machine, doctor):
    for number in range(1000):
        machine.hub.repo(f"acme/repo-{number}")

    assert "Looked in 20 of 1,001 repositories" in doctor()[1]
    assert len(machine.hub.requests) < 60


def test_githubs_own_reason_for_a_refusal_is_shown(machine, doctor):
    machine.world.repo.installation.blocks_our_address = True
    code, said = doctor()
    assert code == 1 and "IP allow list" in said
    assert "installed on no repository" not in said
