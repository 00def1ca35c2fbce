"""A model's slip is never published."""

import pytest

from tests.support.phases import DEFAULT_ANSWERS, DRAFT, edits, new_summary
from tests.support.world import FINDING

[STEP] = DRAFT["steps"]
SLIPS = {
    "null for the summary": new_summary("null"),
    "a placeholder for the summary": new_summary("TBD"),
    "no summary": new_summary(""),
    "a placeholder for a step": edits((STEP["detail"], "...")),
    "no steps": edits(("## Steps", ""), (f"### 1. {STEP['title']}", "")),
}


@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
async def test_edits_that_empty_the_plan_go_back_once_and_are_never_made(world, slip):
    world.clis.answer("review", DEFAULT_ANSWERS["review"] | {"findings": [FINDING]})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | slip)
    world.clis.answer("repair", slip)
    text = world.plan_file(await world.planned())
    assert all(part in text for part in (DRAFT["summary"], STEP["title"], STEP["detail"]))
    *_, final, repair = world.calls
    assert (final.phase, repair.phase, repair.session) == ("final", "repair", final.session)


async def test_null_for_an_unchanged_part_changes_nothing_and_costs_no_run(world):
    world.clis.answer("review", DEFAULT_ANSWERS["review"] | {"findings": [FINDING]})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | {"summary": "null", "steps": []})
    text = world.plan_file(await world.planned())
    assert DRAFT["summary"] in text and STEP["title"] in text
    assert world.phases == ["questions", "draft", "review", "final"]
