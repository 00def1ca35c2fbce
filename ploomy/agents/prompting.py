"""Builds each phase's prompt: our own words first, then everyone else's as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ploomy.model.answers import GO_AHEAD, Finding
from ploomy.model.conversation import Conversation, Message
from ploomy.model.decisions import EarlierChoice, label
from ploomy.model.inbox import Round
from ploomy.model.jobs import Exchange, Run
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.states import FINISHED
from ploomy.model.steps import StartRun
from ploomy.model.who_decided import maintainers_choices, maintainers_line
from ploomy.model.work import Materials, Reviewed, Work
from ploomy.rules import questions
from ploomy.rules.checking import steps_to_judge
from ploomy.rules.decisions import posted_rounds
from ploomy.rules.jobs import kind_of
from ploomy.rules.writing import opened
from ploomy.templating import render
from ploomy.text.clipping import clip
from ploomy.text.manuscript import text_of
from ploomy.text.plan_file import parse
from ploomy.text.tests_patch import read_patch

MAX_CHOICE_CHARS = 600


@dataclass(frozen=True)
class Background:
    """The request behind a plan, and what was said and linked there. Every prompt has it."""

    title: str
    body: str
    conversation: Sequence[dict[str, Any]] = ()
    left_out: tuple[str, ...] = ()
    materials: Materials = field(default_factory=Materials)
    subfolder: str = ""


def background_of(plan: Plan, heard: Conversation, materials: Materials) -> Background:
    still_named = {n: issue for n, issue in materials.issues.items() if n in heard.issues}
    turns, materials = _conversation(plan, heard), materials.but(issues=still_named)
    return Background(
        heard.title, heard.body, turns, heard.left_out, materials, plan.origin.subfolder
    )


def prompt_about_text(
    run: Run, background: Background, earlier: Sequence[Exchange], config: RepoConfig, images: Path
) -> str:
    """For a job that needs nothing of a plan but its text, which the run holds."""
    of_the_job = {
        "current_plan": parse(run.plan_text).text.rstrip(),
        "earlier_questions": [each.model_dump() for each in earlier],
        "question": run.job.request and run.job.request.text,
        "change": _change(run),
        "draft": None,
    }
    return _prompt(run, of_the_job, background, config, images)


def build_prompt(
    plan: Plan, step: StartRun, images: Path, earlier: Sequence[EarlierChoice] = ()
) -> str:
    work, heard, run = plan.work, step.heard, step.run
    materials, written, secrets = work.given.materials, work.final or work.draft, work.tries.secrets
    draft, current = written and text_of(written), parse(step.current_plan or "").text
    if run.job.kind == "revising":
        draft, current = opened(plan, current), ""
    elif written and written.base and not run.job.request:
        current = written.base  # in the draft's own form, so that only real changes show
    # A delivered draft is the current plan, and an answer must not repeat a secret.
    if plan.state in FINISHED or (secrets and run.job.request):
        draft = None
    review = None if secrets else work.review
    answered_here = maintainers_choices(tuple(map(maintainers_line, run.said.by_maintainers)))
    of_the_job = {
        "recent_issues": run.may_decline and materials.recent,
        "earlier_choices": [
            {"issue": f"#{each.issue}", "choice": clip(each.text, MAX_CHOICE_CHARS)}
            for each in earlier
            if each.text not in answered_here
        ],
        "requested_changes": [
            f"Line comment {number}. {each.text}" if each.thread else each.text
            for number, each in enumerate(heard.changes, start=1)
        ],
        "current_plan": current.rstrip(),
        "earlier_questions": [each.model_dump() for each in heard.exchanges],
        "question": heard.question,
        "draft": draft,
        "change": _change(run),
        "cases": work.cases,
        "test_results": _test_results(work),
        "published_tests": not work.evidence
        and [it.model_dump(exclude_defaults=True) for it in read_patch(work.given.tests).tests],
        "files_not_taken": work.evidence and work.evidence.trial and work.evidence.trial.refused,
        "citation_problems": [p.model_dump(exclude_none=True) for p in work.problems if p.mendable],
        "failed_edits": written
        and not written.resent
        and [e.model_dump(exclude_defaults=True) for e in written.unapplied],
        "findings": review and [_finding(each, review) for each in review.findings],
        "refused_secrets": secrets[-1:],
    }
    return _prompt(run, of_the_job, background_of(plan, heard, materials), step.config, images)


def _prompt(
    run: Run, of_the_job: dict[str, Any], background: Background, config: RepoConfig, images: Path
) -> str:
    materials = background.materials
    shown = sorted((name, url) for url, name in materials.images.items() if name)
    data = {
        "repository_instructions": config.instructions,
        "language": config.language,
        "setup": run.job.with_tests and config.setup,
        "issue": {"title": background.title, "body": background.body},
        "asked_from_folder": background.subfolder,
        "conversation": background.conversation,
        "linked_issues": {
            number: issue.model_dump(exclude={"frozen"})
            for number, issue in materials.issues.items()
            if issue and issue.title
        },
        "attachments": {url: text for url, text in materials.files.items() if text},
        "left_out": background.left_out,
        "not_in_checkout": materials.absent,
        "screenshots": {
            url: str(images / name) if run.abilities.opens_images else name for name, url in shown
        },
        **{name: of_the_job[name] for name in kind_of(run.job).sees},
    }
    given = {name: value for name, value in data.items() if value}
    return render(f"agents/prompts/{run.job.kind}.md.j2", run=run, given=given, data=_encode(given))


def _change(run: Run) -> dict[str, Any] | None:
    if not (change := run.job.change):
        return None
    return {
        "steps": steps_to_judge(run.plan_text),
        "files_not_shown": change.unread,
        "files_cut": change.cut,
        "diff": change.diff,
    }


def _test_results(work: Work) -> list[dict[str, Any]]:
    if not (trial := work.evidence.trial if work.evidence else None):
        return []
    return [
        each.model_dump(exclude={"invalid", "printed"}, exclude_defaults=True)
        | ({} if each.passed else {"printed": each.printed})
        | ({"problem": each.problem} if each.problem else {})
        for each in trial.tests
    ]


def _finding(finding: Finding, review: Reviewed) -> dict[str, Any]:
    verdict = review.verdicts.get(finding.id)
    return finding.model_dump() | ({"your_verdict": verdict.decision} if verdict else {})


def _conversation(plan: Plan, heard: Conversation) -> list[dict[str, Any]]:
    turns = {comment_id: _asked(each) for comment_id, each in posted_rounds(plan).items()}
    turns |= {message.id: _said(message) for message in heard.messages}
    return [turns[comment_id] for comment_id in sorted(turns)]


def _said(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"from": message.speaker, "login": message.author, "text": message.text}
    if message.answers:
        turn["chose"] = [f"{each.label}: {each.text}" for each in message.answers]
    return turn


def _spelt_out(asked: Round, choices: Iterable[tuple[int, int]]) -> list[str]:
    options = {
        (number, option): text
        for number, question in asked.numbered.items()
        for option, text in enumerate(question.options, start=1)
    }
    return [f"{label(*choice)}: {options[choice]}" for choice in choices if choice in options]


def _asked(each: Round) -> dict[str, Any]:
    turn: dict[str, Any] = {"from": "planner", "questions": each.text}
    if each.questions:
        turn["questions"] = [
            {
                "question": question.question,
                "options": {
                    label(number, option): text
                    for option, text in enumerate(question.options, start=1)
                },
                "recommended": question.options and label(number, question.recommended),
            }
            for number, question in each.numbered.items()
        ]
    if ticks := [tick for tick in each.ticks if tick != GO_AHEAD]:
        turn["ticked"] = _spelt_out(each, ticks) or [label(*tick) for tick in ticks]
    if questions.takes_recommended(each):
        turn["recommendations_accepted"] = True
    return turn


def _encode(data: dict[str, Any]) -> str:
    # Codex reads `$name` as a skill to inline, and Claude reads `@path` as a file.
    text = json.dumps(data, ensure_ascii=False, indent=1)
    return text.replace("$", "\\u0024").replace("@", "\\u0040")
