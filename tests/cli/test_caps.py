"""The daily caps hold across every process that uses one database."""

import signal
from contextlib import ExitStack

import pytest

from tests.support.clis import Held
from tests.support.world import READY, eventually


@pytest.fixture
def world(real_time_world):
    return real_time_world


def allowances(calls):
    return [float(call.argv[call.argv.index("--max-budget-usd") + 1]) for call in calls]


def terminal(world, checkout, request, cap):
    return world.start("plan", request, cwd=checkout, PLANNER_APP_ID="", PLANNER_MAX_DAILY_USD=cap)


def test_several_terminals_share_the_daily_cap(world, checkout):
    world.clis.answer("questions", Held(READY))
    with ExitStack() as terminals:
        started = [terminal(world, checkout, f"Greet {number}", "12") for number in range(5)]
        for each in started:
            terminals.enter_context(each)
        eventually(lambda: len(world.clis.calls) == 5)
        assert sum(allowances(world.clis.calls)) <= 12


def test_a_killed_terminal_counts_at_its_cost_and_its_reservation_is_freed(world, checkout):
    world.clis.answer("questions", Held(READY), READY)
    with terminal(world, checkout, "Greet", "1") as process:
        eventually(lambda: world.clis.calls)
        process.send_signal(signal.SIGKILL)
        process.wait()
    [output] = world.settings.home.glob("runs/*/stdout")
    eventually(lambda: '"result"' in output.read_text())
    output.write_text(output.read_text().replace('"costUSD": 0', '"costUSD": 0.25'))
    world.labelled()
    assert world.command("run", "--once", PLANNER_MAX_DAILY_USD="1").returncode == 0
    assert allowances(world.clis.calls[:2]) == [1, 0.75]
