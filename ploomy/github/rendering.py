"""Turns a notice into the text of a comment. The words are in comments/."""

from ploomy.planning import aftermath, questions
from ploomy.planning.document import changes_since, handoff_prompt, reviewer
from ploomy.planning.plan import Notice, Plan
from ploomy.planning.publishing import Filter
from ploomy.planning.thread import DELETED_USER, Role, Thread
from ploomy.templating import render

MAX_COMMENT_CHARS = 60_000
MAX_TEXT_CHARS = MAX_COMMENT_CHARS - 2_000


def comment(notice: Notice, plan: Plan, thread: Thread, clean: Filter, label: str) -> str:
    asking = plan.open_round
    if notice.kind == "summary":
        state = "DONE"
    elif notice.kind == "questions" and asking:
        state = "AWAITING_USER_FINAL" if asking.final else "AWAITING_USER"
    else:
        # Programs take those three markers for a plan and for questions, so nothing else has them.
        state = "FAILED" if notice.kind == "failure" else "NOTE"
    markers = (
        ["<!-- PLOOMY_STATUS -->"]
        if notice.kind == "status"
        else ["<!-- PLOOMY_COMMENT -->", f"<!-- PLOOMY_STATE: {state} -->"]
    )
    requester = [plan.work.requester]
    author = [thread.author] if thread.author_role is not Role.BOT else []
    body = render(
        f"github/comments/{notice.kind}.md.j2",
        notice=notice,
        plan=plan,
        clean=clean,
        label=label,
        max_text=MAX_TEXT_CHARS,
        requester=_mentions(requester),
        answerers=_mentions(requester + author),
        link=lambda key: f"{plan.url}#issuecomment-{plan.sent[key].comment_id}",
        option_label=questions.label,
        ticked=questions.ticked,
        compare=aftermath.compare,
        changes_since=changes_since,
        handoff_prompt=handoff_prompt,
        reviewer=reviewer,
    )
    return "\n".join(
        [*markers, f"<!-- PLOOMY_KEY: {notice.key} -->", "", clean.redact(body).strip()]
    )


def _mentions(logins: list[str]) -> str:
    people = (each for each in dict.fromkeys(logins) if each and each != DELETED_USER)
    return " ".join(f"@{login}" for login in people if not login.endswith("[bot]"))
