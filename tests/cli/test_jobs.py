"""A question or a check is run against a plan's text, and needs no stored plan."""

import json
import signal
from contextlib import closing
from functools import partial

import pytest

from ploomy.checkouts.local import local_checkout
from ploomy.cli.keyboard import Keyboard
from ploomy.errors import PloomyError
from ploomy.model.jobs import Change, Job
from ploomy.model.plan import Origin
from ploomy.terminal.jobs import JobRunner, PlanText
from ploomy.terminal.place import place_in
from tests.support.checkout import ploomy
from tests.support.clis import Held, Recording
from tests.support.phases import DEFAULT_ANSWERS
from tests.support.world import eventually

UNKNOWN = PlanText("elsewhere-9", Origin(repo="acme/other", number=9), 1, "# Plan: Greet\n")


@pytest.fixture
def world(real_time_world):
    return real_time_world


async def check(world, checkout, diff, **limits):
    settings = world.settings.model_copy(update=limits)
    async with place_in(settings, await local_checkout(checkout, settings.environment)) as code:
        job = Job(kind="checking", change=Change(diff=diff, head=code.source.commit))
        with world.store() as store, closing(Keyboard(None, yes=True)) as keyboard:
            return await JobRunner(settings, store, keyboard, UNKNOWN, code, job).run()


async def test_a_plan_that_was_never_stored_is_checked_counted_and_capped(world, checkout):
    world.clis.answer("check", Recording("codex-context-full"), DEFAULT_ANSWERS["check"])
    first = await check(world, checkout, "+one")
    assert (first.by, await check(world, checkout, "+one")) == ("claude", first)
    runs = world.reader.runs_of(UNKNOWN.key)
    assert [(run.agent, run.outcome) for run in runs] == [
        ("codex", "failed"),
        ("claude", "answered"),
    ]
    [group] = json.loads(world.command("cost", "--json").stdout)["groups"]
    assert (group["name"], group["runs"]) == ("acme/other#9", 2)
    assert json.loads(world.command("board", "--json").stdout)["plans"] == []
    with pytest.raises(PloomyError, match="its cap is"):
        await check(world, checkout, "+two", max_plan_usd=runs[1].cost)
    with pytest.raises(PloomyError, match="daily cap of 2 agent runs"):
        await check(world, checkout, "+two", max_daily_runs=2)


async def test_checks_have_a_count_of_their_own(world, checkout, monkeypatch):
    monkeypatch.setattr("ploomy.rules.limits.MAX_RUNS_A_VERSION", 1)
    monkeypatch.setattr("ploomy.rules.limits.MAX_CHECKS", 2)
    await check(world, checkout, "+one")
    await check(world, checkout, "+two")
    with pytest.raises(PloomyError, match="cap of 2 checks") as capped:
        await check(world, checkout, "+three")
    assert "revise" not in capped.value.remedy


def test_the_run_of_a_killed_question_is_counted_by_the_next_command(world, checkout):
    run, answer = partial(ploomy, world, checkout), DEFAULT_ANSWERS["explain"]
    run("plan", "Greet people")
    world.clis.answer("explain", Held(answer), answer)
    with world.start("ask", "Why?", cwd=checkout) as asking:
        eventually(lambda: "explain" in world.phases)
        asking.send_signal(signal.SIGKILL)
        asking.wait()
    assert run("ask", "Why?").returncode == 0
    runs = json.loads(run("show", "--json").stdout)["runs"]
    assert [each["outcome"] for each in runs[-2:]] == ["interrupted", "answered"]


async def test_the_reviewer_is_told_when_the_diff_is_empty(world, checkout):
    await check(world, checkout, "+one")
    await check(world, checkout, "")
    told = ["`change.diff` is empty" in call.prompt for call in world.calls]
    assert told == [False, True]
