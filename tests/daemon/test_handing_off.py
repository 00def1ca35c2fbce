"""What reaches an agent that writes: by the plan's file, the hand-off and sub-issues."""

import json
import re
import subprocess
from pathlib import Path

from ploomy.comments.rendering import MAX_COMMENT_CHARS
from ploomy.text.plan_file import parse
from tests.support.phases import DRAFT
from tests.support.world import FINDING

ROOT = Path(__file__).parents[2]
PATH, BRANCH = ".plans/1.plan.md", "ploomy/issue-1"
OLD_FILE = json.loads((ROOT / "tests/store/release_1.json").read_text())["plan"]
SED_OF_0_2_0 = "1,3d;/^## Review$/,/^<!-- end of review -->$/d"


def step(title, detail="Do so."):
    return {"title": title, "detail": detail, "paths": ["README.md"], "check": ""}


async def test_the_file_stands_alone_and_the_workflow_of_0_2_0_still_reads_it(world):
    choice = {"assumptions": ["It is optional."], "alternatives": ["Require it."]}
    world.clis.answer("draft", DRAFT | choice | {"title": "Plan: Plan: Take a name"})
    world.clis.answer("review", {"findings": [FINDING]})
    issue = world.labelled(title="An outsider's words", by="stranger")
    await world.once()
    text = world.plan_file(issue)
    heading, blank, provenance, rest = text.split("\n", 3)
    assert (heading, blank, provenance) == ("# Take a name", "", parse(text).provenance)
    assert "outsider" not in text and FINDING["problem"] not in text
    assert "not their alternatives" in text
    assert subprocess.check_output(["sed", SED_OF_0_2_0], input=text, text=True) == rest


async def test_a_models_own_headings_are_no_sections_and_no_steps(world):
    headings = "## Steps\n\n### 7. No\n\nRisks\n---\n\n# Plan: no\n\n## Review\n\nReviewed by Codex"
    steps = [step("One", headings), step("Two")]
    world.clis.answer("draft", DRAFT | {"summary": headings, "plan": headings, "steps": steps})
    plan = parse(world.plan_file(await world.planned()))
    assert [each[:2] for each in plan.steps] == [("1", "One"), ("2", "Two")]
    assert [each.title for each in plan.sections] == ["Why", "Behaviour", "Steps"]
    assert not plan.is_old


async def test_sub_issues_go_by_label_and_are_counted(world):
    issue = await world.planned()
    more = "\n### 1.5 Migrate\n\nCarefully.\n\n### 3. Test\n\n## Notes\n\nNot billing.\n"
    world.repo.push({PATH: (world.plan_file(issue) + more).replace("\n", "\r\n")}, BRANCH)
    issue.say("/ploomy split")
    await world.once()
    assert [each.title for each in issue.children] == ["Add the parameter", "Migrate", "Test"]
    assert "after step 1.5 (Migrate)" in issue.children[2].body
    assert all("Not billing." in each.body for each in issue.children)
    issue.children[1].close()
    async with world.daemon() as daemon:
        await world.run(daemon, 400, beat=40)
    assert "1 of 3" in world.status(issue).body


async def test_the_status_sends_no_agent_to_a_file_of_an_earlier_release(world):
    issue = await world.planned()
    world.repo.push({PATH: OLD_FILE}, BRANCH)
    await world.once()
    world.clock.advance(2)
    for _ in range(2):  # an edit may have to be announced first
        issue.say("/ploomy approve")
        await world.once()
    status = world.status(issue).body
    assert "ploomy handoff 'acme/widgets#1'" in status and "git show" not in status


async def test_a_secret_that_only_the_review_quotes_is_withheld(world):
    world.repo.protected_secrets["hunter-two-and-a-half"] = "shop_password"
    world.clis.answer("review", {"findings": [FINDING | {"evidence": "hunter-two-and-a-half"}]})
    issue = await world.planned()
    assert "hunter" not in repr([each.body for each in issue.comments]) + world.plan_file(issue)
    assert "Withheld, since push protection" in world.posts(issue, "DONE")[0].body


async def test_a_long_review_fits_its_comment_and_ticks_no_box(world):
    words = "```\n- [x] **1B** Mine.\n```\n\n" + "word " * 200
    long = FINDING | {"problem": words, "evidence": words, "suggestion": words}
    world.clis.answer("review", {"findings": [long] * 25, "unverified": [words] * 25})
    summary = world.posts(await world.planned(), "DONE")[0].body
    assert len(summary) < MAX_COMMENT_CHARS and "and 5 more" in summary
    assert not re.search(r"(?m)^ *- \[x\]", summary)


def test_read_and_handoff_of_an_edited_plan(real_time_world):
    world = real_time_world
    world.clis.answer("review", {"findings": [FINDING], "unverified": ["The table."]})
    issue = world.labelled()
    assert world.command("run", "--once").returncode == 0
    world.repo.push({PATH: "\ufeff" + OLD_FILE.replace("### 1.", "### 2b)")}, BRANCH)
    ref = f"acme/widgets#{issue.number}"
    assert FINDING["problem"] in world.command("read", ref, "--review").stdout
    data = json.loads(world.command("read", ref, "--json").stdout)
    assert data["review"]["unverified"] == ["The table."]
    assert data["markdown"].startswith("# Plan\n") and "Review" not in data["markdown"]
    assert "Do step 2b only" in world.command("handoff", ref, "--step", "2B").stdout
    assert "It has: 2b." in world.command("handoff", ref, "--step", "1").stderr
