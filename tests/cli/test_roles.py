"""Either agent in either role, from a terminal."""

import json
from functools import partial

import pytest

from tests.support.clis import Recording
from tests.support.phases import DEFAULT_ANSWERS


@pytest.fixture
def world(real_time_world):
    return real_time_world


@pytest.fixture
def ploomy(world, checkout):
    return partial(world.command, cwd=checkout)


def test_someone_with_only_codex_has_the_whole_loop_and_never_sees_a_price(world, ploomy, checkout):
    world.clis.remove("claude")
    results = [
        ploomy("doctor"),
        ploomy("plan", "Greet by name", "--yes", "--model", "their-model"),
        ploomy("revise", "Shorter", "--yes"),
        ploomy("ask", "Why?"),
    ]
    (checkout / "app.py").write_text("def greet(name): ...\n")
    results += [ploomy("check"), ploomy("recap"), ploomy("show")]

    assert [each.returncode for each in results] == [0] * len(results)
    said = "".join(each.stdout + each.stderr for each in results)
    assert "Codex plans, and reviews in a separate conversation." in said
    assert "Claude" not in said and "$" not in said
    assert "their-model" in world.calls[0].argv
    runs = len(world.clis.calls)
    assert f"{runs * 1100:,} tokens in {runs} Codex runs" in results[-1].stdout
    in_all = ploomy("cost").stdout.splitlines()[-2].split()
    assert in_all == ["In", "all", "0", "-", str(runs), f"{runs * 1100:,}"]
    assert json.loads(ploomy("cost", "--json").stdout)["codex_tokens"] == runs * 1100


def test_codex_checks_the_work_where_claude_fails_to(world, ploomy, checkout):
    ploomy("plan", "Greet by name", "--yes", PLANNER_AGENTS="codex,claude")
    (checkout / "app.py").write_text("def greet(name): ...\n")
    world.clis.answer("check", Recording("claude-refusal"), DEFAULT_ANSWERS["check"])
    result = ploomy("check", PLANNER_AGENTS="codex,claude")
    assert "Claude declined this request. Codex is checking the work." in result.stderr
    assert result.returncode == 0 and "Codex read the code" in result.stdout


def test_the_doctor_offers_codex_to_someone_whose_claude_is_signed_out(world, ploomy):
    world.clis.logged_out("claude")
    refused = ploomy("doctor")
    assert refused.returncode == 1 and "Or set PLANNER_AGENTS=codex" in refused.stdout
    assert ploomy("doctor", PLANNER_AGENTS="codex").returncode == 0


@pytest.mark.parametrize(
    ("value", "roles"),
    [
        ("Codex, Claude", "Codex plans, and Claude reviews."),
        ("claude,claude", "Claude plans, and reviews in a separate conversation."),
        ("", "Claude plans, and Codex reviews."),
    ],
)
def test_the_doctor_says_who_does_what(ploomy, value, roles):
    assert roles in ploomy("doctor", PLANNER_AGENTS=value).stdout


@pytest.mark.parametrize("value", ["gemini", "claude,codex,claude", ",", "claude+codex"])
def test_a_wrong_choice_of_agents_names_the_right_ones(world, ploomy, value):
    result = ploomy("plan", "Greet by name", PLANNER_AGENTS=value)
    assert result.returncode == 1 and not world.clis.calls
    assert "PLANNER_AGENTS" in result.stderr and "claude,codex or codex,claude" in result.stderr
