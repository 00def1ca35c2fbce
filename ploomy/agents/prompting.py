"""Builds each phase's prompt: our own words first, then everyone else's as JSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ploomy.model.conversation import Heard, Message
from ploomy.model.inbox import Round
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED
from ploomy.model.steps import StartRun
from ploomy.rules import questions
from ploomy.rules.jobs import KINDS
from ploomy.templating import render


def build_prompt(plan: Plan, step: StartRun, images: Path) -> str:
    work, heard, run = plan.work, step.heard, step.run
    materials, written, secrets = work.given.materials, work.final or work.draft, work.tries.secrets
    # A delivered draft is the current plan, and an answer must not repeat a secret.
    hidden = plan.state in FINISHED or (secrets and run.job.request)
    of_the_job = {
        "requested_changes": [change.text for change in heard.changes],
        "current_plan": step.current_plan,
        "question": heard.question,
        "draft": written and not hidden and written.draft.model_dump(),
        "citation_problems": [each.model_dump(exclude_none=True) for each in work.problems],
        "findings": work.review and not secrets and [f.model_dump() for f in work.review.findings],
        "refused_secrets": secrets[-1:],
    }
    data = {
        "repository_instructions": step.config.instructions,
        "language": step.config.language,
        "issue": {"title": heard.title, "body": heard.body},
        "conversation": _conversation(plan, heard),
        "linked_issues": {
            number: issue.model_dump(exclude={"frozen"})
            for number, issue in materials.issues.items()
            if issue and number in heard.issues
        },
        "attachments": {url: text for url, text in materials.files.items() if text},
        "left_out": heard.left_out,
        "screenshots": run.agent == "claude"
        and {url: str(images / name) for url, name in materials.images.items() if name},
        **{name: of_the_job[name] for name in KINDS[run.job.kind].sees},
    }
    given = {name: value for name, value in data.items() if value}
    return render(f"agents/prompts/{run.job.kind}.md.j2", run=run, given=given, data=_encode(given))


def _conversation(plan: Plan, heard: Heard) -> list[dict[str, Any]]:
    sent = plan.outbox.sent
    rounds = {sent[each.key].id: each for each in plan.inbox.rounds if each.key in sent}
    turns = {comment_id: _asked(each) for comment_id, each in rounds.items()}
    for message in heard.messages:
        answering = max((asked for asked in rounds if asked < message.id), default=None)
        turns[message.id] = _said(message, rounds[answering] if answering else None)
    return [turns[comment_id] for comment_id in sorted(turns)]


def _said(message: Message, answering: Round | None) -> dict[str, Any]:
    turn: dict[str, Any] = {"from": message.speaker, "login": message.author, "text": message.text}
    if answering and message.choices:
        turn["chose"] = _spelt_out(answering, message.choices.items())
    return turn


def _spelt_out(asked: Round, choices: Iterable[tuple[int, int]]) -> list[str]:
    options = {
        (number, option): text
        for number, question in enumerate(asked.questions, start=1)
        for option, text in enumerate(question.options, start=1)
    }
    return [
        f"{questions.label(*choice)}: {options[choice]}" for choice in choices if choice in options
    ]


def _asked(each: Round) -> dict[str, Any]:
    turn: dict[str, Any] = {"from": "planner", "questions": each.text}
    if each.questions:
        turn["questions"] = [
            {
                "question": question.question,
                "options": {
                    questions.label(number, option): text
                    for option, text in enumerate(question.options, start=1)
                },
                "recommended": questions.label(number, question.recommended),
            }
            for number, question in enumerate(each.questions, start=1)
        ]
    if ticks := [tick for tick in each.ticks if tick != questions.GO_AHEAD]:
        turn["ticked"] = _spelt_out(each, ticks) or [questions.label(*tick) for tick in ticks]
    if questions.takes_recommended(each):
        turn["recommendations_accepted"] = True
    return turn


def _encode(data: dict[str, Any]) -> str:
    # Codex reads `$name` as a skill to inline, and Claude reads `@path` as a file.
    text = json.dumps(data, ensure_ascii=False, indent=1)
    return text.replace("$", "\\u0024").replace("@", "\\u0040")
