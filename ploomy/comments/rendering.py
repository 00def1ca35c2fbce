"""Turns a write into the text of a comment. The words are in the templates beside this file."""

from collections.abc import Sequence

from ploomy.model import writes
from ploomy.model.decisions import label
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.states import UNDER_WAY, State
from ploomy.model.thread import DELETED_USER, Role, Thread
from ploomy.model.trouble import on_issue
from ploomy.model.writes import Write
from ploomy.rules import questions
from ploomy.rules.lifecycle import request_of
from ploomy.templating import render
from ploomy.text.clipping import clip
from ploomy.text.document import changes_since, handoff_prompt
from ploomy.text.evidence import in_one_line, rows_seen
from ploomy.text.filter import Filter
from ploomy.text.review import folded_review, not_seen
from ploomy.text.tests_patch import patch_of

MAX_COMMENT_CHARS = 60_000
MAX_REQUEST_CHARS = 10_000
MAX_CHOICE_CHARS = 400
MAX_TEXT_CHARS = MAX_COMMENT_CHARS - 2_000


def comment(write: Write, plan: Plan, thread: Thread, clean: Filter) -> str:
    clean = clean.for_comment(plan.origin.repo_url, plan.work.commit)
    requester = [plan.work.order.by]
    author = [thread.author] if thread.author_role is not Role.BOT else []
    body = render(
        f"comments/{write.kind}.md.j2",
        write=write,
        plan=plan,
        clean=clean,
        max_text=MAX_TEXT_CHARS,
        requester=_mentions(requester),
        asker=_mentions(author or requester),
        answerers=_mentions(requester + author),
        link=lambda key: f"{plan.origin.url}#issuecomment-{plan.outbox.sent[key].id}",
        option_label=label,
        ticked=questions.ticked,
        changes_since=changes_since,
        not_seen=not_seen,
        on_issue=on_issue,
        under_way=UNDER_WAY,
        in_one_line=in_one_line,
        rows_seen=rows_seen,
        choice_limit=MAX_CHOICE_CHARS,
        folded_review=folded_review,
        handoff=lambda: _handoff(plan, thread),
        handoff_of_approved=lambda: _handoff_of_approved(plan),
    )
    markers = "".join(f"<!-- {marker} -->\n" for marker in _markers(write, plan))
    return f"{markers}\n{clean.redact(body).strip()}"


def title(step: writes.CreateSubIssue, plan: Plan, clean: Filter) -> str:
    return clean.for_comment(plan.origin.repo_url, None).line(step.title, 200)


def _handoff(plan: Plan, thread: Thread) -> str:
    work, request = plan.work, clip(request_of(plan, thread), MAX_REQUEST_CHARS)
    coming = Delivery(version=work.version, commit=work.commit, text=work.document, request=request)
    published = work.published or coming.published
    tests = patch_of(work) if published.commit else ""
    return handoff_prompt(plan, coming.but(branch=work.branch, published=published, tests=tests))


def _handoff_of_approved(plan: Plan) -> str:
    assert plan.delivery
    return handoff_prompt(
        plan, plan.delivery.but(request=clip(plan.delivery.request, MAX_REQUEST_CHARS))
    )


def _markers(write: Write, plan: Plan) -> list[str]:
    """From these a plan can be taken up again without its database; see text/markers.py."""
    state, key, commit, more = "NOTE", write.key, None, []
    match write:
        case writes.PostStatus():
            it = plan.delivery
            given, reworded = it.approval if it else None, it and it.request_changed
            return [
                "PLOOMY_STATUS",
                f"PLOOMY_KEY: {key}",
                *([f"CANCELLED: {plan.work.version}"] if plan.state is State.CANCELLED else []),
                *([f"PLOOMY_APPROVED: {given.commit}"] if given else []),
                *([f"PLOOMY_APPROVAL: {given.key}"] if given else []),
                *([f"PLOOMY_REJECTED: {it.version}:{it.rejected}"] if it and it.rejected else []),
                *(["PLOOMY_REQUEST: changed"] if reworded else []),
            ]
        case writes.Questions():
            final = plan.open_round and plan.open_round.final
            more = _last_number(plan.open_round.numbers if plan.open_round else ())
            state = State.AWAITING_USER_FINAL if final else State.AWAITING_USER
        case writes.Summary():
            state, commit = State.DONE, plan.work.published.commit if plan.work.published else None
            more = _last_number(plan.work.final.draft.numbers if plan.work.final else ())
        case writes.Announcement():
            draft = plan.delivery.draft if plan.delivery else None
            more = _last_number(draft.numbers if draft else ())
            state, commit = State.DONE, write.commit
        case writes.Answer():
            state = State.ANSWERED
        case writes.Failure():
            state = State.FAILED
        # Those that are not on the issue say which issue they are for.
        case writes.CreateSubIssue():
            key = f"{key} of {plan.origin.number}"
            more = [f"PLOOMY_STEP_OF: {write.plan}"] if write.plan else []
        case writes.PostCheck(command=command):
            key = f"check-{plan.origin.number} for {command}"
    version = [f"PLOOMY_VERSION: {commit}"] if commit else []
    return ["PLOOMY_COMMENT", f"PLOOMY_STATE: {state}", f"PLOOMY_KEY: {key}", *version, *more]


def _last_number(numbers: Sequence[int]) -> list[str]:
    return [f"PLOOMY_LAST_NUMBER: {max(numbers)}"] if numbers else []


def _mentions(logins: list[str]) -> str:
    people = (each for each in dict.fromkeys(logins) if each and each != DELETED_USER)
    return " ".join(f"@{login}" for login in people if not login.endswith("[bot]"))
