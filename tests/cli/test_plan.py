import json
import re
import shutil
import signal

import pytest

from ploomy.terminal.channel import title_of
from tests.support.checkout import contents, git, plan, ploomy
from tests.support.clis import Held, Recording
from tests.support.deny_rules import settings, write
from tests.support.phases import DRAFT
from tests.support.world import ASKS, FILES, QUESTION, READY, eventually


@pytest.fixture
def world(real_time_world):
    return real_time_world


def test_claude_alone_plans_uncommitted_work_and_the_checkout_is_left_as_it_is(world, checkout):
    world.clis.remove("codex")
    (checkout / "app.py").write_text("\n" + FILES["app.py"])
    (checkout / ".env").write_text(
        "PLANNER_APP_ID=1\nPLANNER_PRIVATE_KEY=x\nPLANNER_CONCURRENCY=no"
    )
    before = contents(checkout)
    result = plan(world, checkout, "Greet people by name")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("# Greet by name\n")
    assert "`app.py:5`" in result.stdout
    assert "Reviewed by Claude" in result.stderr
    assert "with its uncommitted changes" in result.stdout
    assert "Not committed, and not read: .env." in result.stderr
    assert "Claude is drafting the plan." in result.stderr
    assert contents(checkout) == before
    assert world.hub.requests == []
    assert not list(world.settings.work_dir.rglob("app.py"))


def test_the_planner_is_told_the_subfolder_and_obeys_its_uncommitted_deny_rule(world, checkout):
    write(checkout / "web/list.csv", "private")
    git(checkout, "add", "web")
    write(checkout / "web/.claude/settings.local.json", settings("Read(./list.csv)"))
    assert plan(world, checkout / "web", "Add a test here").returncode == 0
    assert ploomy(world, checkout, "revise", "And another").returncode == 0
    materials = [world.material(call.phase) for call in world.clis.calls]
    assert {each["asked_from_folder"] for each in materials} == {"web"}
    assert all("not read: `web/list.csv`" in str(each["not_in_checkout"]) for each in materials)


def test_the_very_first_plan_keeps_its_copy_of_the_code_from_other_users(world, checkout):
    home = world.home / ".ploomy"
    shutil.rmtree(home, ignore_errors=True)
    world.clis.answer("draft", Held(DRAFT))
    with world.start("plan", "Greet people", cwd=checkout) as process:
        eventually(lambda: "draft" in world.phases)
        assert home.stat().st_mode & 0o777 == 0o700
        process.send_signal(signal.SIGINT)
        process.wait()


def test_questions_take_a_letter_a_default_or_words(world, checkout):
    world.clis.answer("questions", {"questions": [QUESTION] * 3}, READY)
    result = plan(world, checkout, "Greet people", stdin="z\nb\n\nOnly on Sundays\n")
    assert result.returncode == 0, result.stderr
    assert "B  Required" in result.stderr
    assert world.said("draft") == ["1B\n3: Only on Sundays"]


def test_with_nobody_to_answer_it_stops_and_yes_goes_on_without_paying_again(world, checkout):
    world.clis.answer("questions", ASKS)
    stopped = plan(world, checkout, stdin="Greet people")
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "--yes" in stopped.stderr

    request = world.root / "request.md"
    request.write_bytes(b"\xef\xbb\xbfGreet people\r\n")
    output = world.root / "plan.json"
    done = plan(world, checkout, "--file", request, "--yes", "--json", "--output", output)
    assert (done.returncode, done.stdout) == (0, "")
    assert world.phases == ["questions", "draft", "review"]
    made = json.loads(output.read_text())
    assert made["files"] == [DRAFT["files"][0] | {"why": "Add the parameter"}]
    assert made["reviewer"] == "codex"
    assert made["citations"]["verified"][0]["line"] == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_plan_leaves_the_board_and_resumes(world, checkout, how):
    world.clis.answer("draft", Held(DRAFT), DRAFT)
    with world.start("plan", "Greet people", cwd=checkout) as process:
        eventually(lambda: "draft" in world.phases)
        process.send_signal(how)
        assert "Traceback" not in process.wait().stderr
    if how == signal.SIGKILL:
        [card] = world.reader.unfinished_cards()
        assert world.command("cancel", card.ref).returncode == 0
    assert world.reader.unfinished_cards() == []
    assert plan(world, checkout, "Greet people").returncode == 0
    assert world.phases == ["questions", "draft", "draft", "review"]


def test_a_failing_agent_gives_its_cause_and_no_plan(world, checkout):
    world.clis.answer("draft", Recording("claude-prose-no-answer"))
    result = plan(world, checkout, "Greet people")
    assert (result.returncode, result.stdout) == (1, "")
    assert "did not answer in the form" in result.stderr
    assert world.phases.count("draft") == 4


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([" "], "The request is empty"),
        (["x" * 100_001], "the limit is 100,000"),
        (["Greet", "--output", "no/such/plan.md"], "cannot be written"),
        (["Greet", "--output", __file__], "is not a plan as Ploomy wrote it"),
        (["Greet", "people"], "not in a git checkout"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(world, arguments, said):
    result = plan(world, world.home, *arguments)
    assert result.returncode == 1
    assert said in result.stderr
    assert world.phases == []


def test_output_replaces_only_what_ploomy_wrote(world, checkout):
    output = world.root / "plan.md"
    for _ in range(2):
        assert plan(world, checkout, "Greet people", "--output", output).returncode == 0
    runs = len(world.phases)
    for text in (output.read_text() + "My notes.", "# Plan: Q3 roadmap\n"):
        output.write_text(text)
        assert plan(world, checkout, "Greet people", "--output", output).returncode == 1
        assert (output.read_text(), len(world.phases)) == (text, runs)


def test_what_is_typed_is_heard_whole(world, checkout):
    world.clis.answer("questions", ASKS, READY)
    plan(world, checkout, "Replace the <!-- TOC --> marker", stdin="Keep <!-- END --> too\n")
    assert world.material("draft")["issue"]["body"] == "Replace the <!-- TOC --> marker"
    assert world.said("draft") == ["1: Keep <!-- END --> too"]


def test_revise_takes_an_alternative_and_leaves_the_rest_word_for_word(world, checkout):
    assert "No plan has been made" in world.command("revise", "1B", cwd=checkout).stderr
    world.clis.answer(
        "draft", DRAFT | {"assumptions": ["Optional."], "alternatives": ["Required."]}
    )
    world.clis.answer("revise", {"edits": [{"find": "Optional.", "replace": "Mandatory."}]})
    first = plan(world, checkout, "Greet people")
    assert "`ploomy revise 1B`" in first.stderr
    second = world.command("revise", "1B", cwd=checkout)
    above, _, below = re.split(r"(?s)(## To confirm.*)(?=## Steps)", first.stdout)
    decided = "## Decided\n\n- **1B** Required. This replaces: Optional. (decided by a maintainer)"
    assert second.stdout == f"{above.replace('Written', 'Version 2. Written')}{decided}\n\n{below}"
    assert world.material("revise")["requested_changes"] == [
        "Do this: Required.\nIn place of: Optional."
    ]


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("# Greet people\nBy name.", "Greet people"),
        ("Greet people, e.g. Ada,\nby name. It matters.", "Greet people, e.g. Ada, by name"),
        ("Fix `app.py`:\n- one\n- two", "Fix `app.py`"),
    ],
)
def test_a_title_is_a_whole_sentence(request_, title):
    assert title_of(request_) == title
