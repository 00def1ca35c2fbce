import pytest

from tests.support.clis import Recording
from tests.support.world import READY


@pytest.fixture
def world(real_time_world):
    return real_time_world


def test_pause_resume_retry_and_cancel_reach_the_daemon(world):
    def state_after(*arguments):
        result = world.command(*arguments)
        assert result.returncode == 0, result.stderr
        world.command("run", "--once")
        return world.plan(issue).state

    world.clis.answer("questions", Recording("claude-refusal"), READY)
    issue = world.labelled()
    assert state_after("pause") == "PENDING"
    assert state_after("resume") == "FAILED"
    assert state_after("cancel", "ACME/widgets#1") == "CANCELLED"
    assert state_after("retry", f"{world.repo.html_url}/issues/1") == "DONE"
    assert "has not failed" in world.command("retry", "acme/widgets#1").stderr


def test_handoff_prints_the_plan_as_it_stands_and_warns_when_it_is_stale(world):
    issue, commit = world.labelled(), world.repo.head()
    world.command("run", "--once")
    edited = world.plan_file(issue) + "\nA note added by hand.\x1b[2J\n"
    world.repo.push({".plans/1.plan.md": edited}, "ploomy/issue-1")
    fresh = world.command("handoff", "acme/widgets#1")
    assert (fresh.returncode, fresh.stderr) == (0, "")
    assert fresh.stdout.startswith("Carry out the implementation plan")
    assert commit in fresh.stdout
    assert "A note added by hand.[2J" in fresh.stdout

    world.repo.push({"app.py": ""})
    world.command("run", "--once")
    world.hub.offline = True
    stale = world.command("handoff", "acme/widgets#1", "--step", "1")
    assert "Do step 1 only" in stale.stdout
    assert "### 1. Add the parameter" in stale.stdout
    assert "may be stale. Changed since: app.py (greet is gone)" in stale.stderr
    assert "as it was delivered" in stale.stderr
    assert "no step 2" in world.command("handoff", "acme/widgets#1", "--step", "2").stderr
