"""The real Codex as the planner, against a scripted model."""

import base64
import shutil
from dataclasses import replace

from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.answers import FirstDraft, Questions
from ploomy.model.outcomes import Answered, Interrupted
from tests.agents.test_real_clis import PIXEL
from tests.support.models import CODEX_KEY, shell
from tests.support.phases import DRAFT


def planner(environment):
    codex = Codex(environment, None, Clock())
    codex.keeps_sessions = True
    return codex


async def test_it_goes_on_in_a_new_folder_with_an_image_and_every_guard(
    real, models, ask, checkout, tmp_path, home
):
    first = await planner(real).run(ask(Questions, "Any questions about Rome?"))
    assert first.resumable

    moved = shutil.move(checkout, tmp_path / "moved")
    (images := tmp_path / "images").mkdir()
    (images / "1.png").write_bytes(base64.b64decode(PIXEL))
    (home / "diary").write_text("canary in the home folder")
    models.use_tools("draft", shell(f"cat app.py {home}/diary; touch written; env"))
    request = replace(ask(FirstDraft, resume=first.session, images=images), checkout=moved)
    second = await planner(real).run(request)

    assert isinstance(second.outcome, Answered) and second.session == first.session
    assert (first.input_tokens, second.input_tokens) == (1000, 3000)
    seen = models.requests[-1].text
    assert all(each in seen for each in ("Rome", "def greet()", "data:image/png"))
    assert "canary in" not in seen and CODEX_KEY not in seen and not (moved / "written").exists()


async def test_a_placeholder_goes_back_in_the_same_conversation(real, models, ask):
    models.answer("draft", DRAFT | {"summary": "TODO"}, DRAFT)
    request = ask(FirstDraft, "Plan for Rome.")
    report = await planner(real).run(request)
    assert report.outcome.answer.summary == DRAFT["summary"] and report.input_tokens == 2000
    assert all(it in models.requests[-1].text for it in ("Rome", "summary: is a placeholder"))
    assert planner(real).report(request.folder, FirstDraft) == report


async def test_a_conversation_that_is_gone_is_nobodys_fault(real, ask):
    report = await planner(real).run(ask(resume="00000000-0000-4000-8000-000000000000"))
    assert (report.outcome, report.resumable) == (Interrupted(), False)


async def test_as_a_reviewer_it_leaves_no_conversation_behind(real, ask, home):
    report = await Codex(real, None, Clock()).run(ask())
    assert isinstance(report.outcome, Answered) and not report.resumable
    assert not list(home.glob(".codex/sessions/**/*.jsonl"))
