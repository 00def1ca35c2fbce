"""Whose words reach a prompt, and how many of them."""

from collections.abc import Iterable
from datetime import datetime

from ploomy.model.conversation import Conversation, Message
from ploomy.model.inbox import Frozen
from ploomy.model.jobs import Exchange, Request
from ploomy.model.plan import Plan
from ploomy.model.thread import Command, Comment, Reply, Role, Thread
from ploomy.model.values import digest
from ploomy.rules.decisions import answers_in, labels_in, spelt_out, who_decided
from ploomy.rules.exchanges import MAX_EXCHANGES, as_read, latest
from ploomy.text.clipping import CUT, clip, named
from ploomy.text.markdown import as_span
from ploomy.text.references import files_in, images_in, issues_named, others_named
from ploomy.text.replies.attempts import VERBS

MAX_ISSUE_CHARS = 100_000
MAX_CONVERSATION_CHARS = 200_000
MAX_BYSTANDER_CHARS = 10_000
MAX_LINKED_ISSUES = 5
MAX_IMAGES = 20
MAX_FILES = 5
MAX_OUTSIDERS_RERUNS = 2
WITHHELD = "[left out: its author changed it after the plan was asked for]"

# Stands for a command that was written so that it does not run. No typed verb has a space.
MEANT = "meant to"
# After these commands, the rest of the comment is ordinary conversation.
_CONVERSATIONAL = ("plan", "go", "retry")


def freeze(thread: Thread, asked_at: datetime) -> Frozen:
    def rewritten(comment: Comment) -> bool:
        since_asked = comment.created_at < asked_at < comment.updated_at
        return since_asked and not may_answer(comment, thread)

    last_comment = max((comment.id for comment in thread.comments), default=0)
    others = [
        _frozen(comment, thread, WITHHELD if rewritten(comment) else _words(comment.reply))
        for comment in thread.comments
        if comment.role in (Role.VISITOR, Role.BOT)
    ]
    trusted = thread.author_role is Role.MAINTAINER
    return Frozen(
        last_comment=last_comment,
        issue=None if trusted else (thread.title, clip(thread.body, MAX_ISSUE_CHARS)),
        comments={message.id: message.text for message in _fit(others)},
        unapproved=thread.changed_by_outsider(asked_at),
    )


def freeze_again(thread: Thread, pick_up: Comment) -> Frozen:
    """What was frozen is lost with its database, so what outsiders changed since is left out."""
    since = pick_up.created_at
    edits = [each for each in thread.edits if each.role is Role.VISITOR and each.at > since]
    title = next((each.old_title for each in edits if each.old_title), thread.title)
    body = WITHHELD if any(each.old_title is None for each in edits) else thread.body
    kept = tuple(
        each
        for each in thread.comments
        if each.id <= pick_up.id and (each.updated_at <= since or may_answer(each, thread))
    )
    frozen = freeze(thread.but(title=title, body=body, comments=kept), since)
    return frozen.but(last_comment=pick_up.id, unapproved=False)


def hear(plan: Plan, thread: Thread) -> Conversation:
    title, body = plan.inbox.frozen.issue or (thread.title, clip(thread.body, MAX_ISSUE_CHARS))
    said = said_in(plan, thread)
    messages = _fit(said)
    changes = tuple(spelt_out(as_it_reads_now(it, thread), plan) for it in plan.work.order.changes)
    known = plan.work.heard
    new = [message for message in said if message.live and message.mark not in known]
    # The issue is news where its text has changed and a maintainer has edited it: both marks.
    by_maintainers = [each.at for each in thread.edits if each.role is Role.MAINTAINER]
    issue = {_mark("issue", title + body), _mark("edits", repr(by_maintainers))}
    edited = bool(by_maintainers) and not issue & known
    steering = {
        *(_mark(each.key, repr(each.ticks)) for each in plan.current_rounds if each.ticks),
        *(_mark(request.key, request.text) for request in changes),
        *([_mark("previous", plan.work.given.previous)] if plan.work.given.previous else []),
    }
    asked = [as_it_reads_now(job.request, thread) for job in plan.inbox.jobs[:1] if job.request]
    pointers: list[tuple[int | None, str]] = [
        (None, body),
        *((each.id, each.text) for each in messages if each.speaker != "bystander"),
        *((each.comment, each.text) for each in (*changes, *asked)),
    ]
    issues: dict[int, int | None] = {thread.parent: None} if thread.parent else {}
    issues |= {
        number: place
        for place, text in pointers
        for number in issues_named(text, thread.repo, thread.repo_url)
        if number != plan.origin.number
    }
    files = {url: place for place, text in pointers for url in files_in(text)}
    images = {url: place for place, text in pointers for url in images_in(text)}
    beyond = [
        *(
            name
            for _, text in pointers
            for name in others_named(text, thread.repo, thread.repo_url)
        ),
        *(f"#{number}" for number in list(issues)[MAX_LINKED_ISSUES:]),
        *list(files)[MAX_FILES:],
        *list(images)[MAX_IMAGES:],
        *(
            url
            for each in messages
            if each.speaker == "bystander"
            for url in (*files_in(each.text), *images_in(each.text))
            if url not in files and url not in images
        ),
    ]
    excess = {
        "Comments left out for length": len(said) - len(messages) + _unfrozen(plan, thread),
        "Texts cut for length": sum(t.endswith(CUT) for t in (body, *(m.text for m in messages))),
    }
    unread = named([as_span(each.partition("?")[0][:200]) for each in dict.fromkeys(beyond)])
    # What was said before the questions were posted does not answer them.
    sent = plan.outbox.sent.get(plan.open_round.key) if plan.open_round else None
    questions = thread.comment(sent.id) if sent else None
    # Nor do the labels of earlier questions and choices.
    first = plan.open_round.first if plan.open_round else 1
    replied = any(
        each.speaker == "maintainer" or not sent or each.id > sent.id
        for each in new
        if not each.choices or max(each.choices) >= first
    )
    reworded = edited and not (questions and by_maintainers[-1] < questions.created_at)
    steered = edited or bool(steering - known)
    return Conversation(
        title=title,
        body=body,
        messages=tuple(messages),
        changes=changes,
        question=asked[0].text if asked else None,
        exchanges=_exchanges(thread),
        issues=dict(list(issues.items())[:MAX_LINKED_ISSUES]),
        files=dict(list(files.items())[:MAX_FILES]),
        images=dict(list(images.items())[:MAX_IMAGES]),
        left_out=(
            *(f"{what}: {count}." for what, count in excess.items() if count > 0),
            *(f"Linked, and not read: {each}" for each in unread),
        ),
        marks=frozenset({*issue, *steering, *(each.mark for each in said if each.live)}),
        decided=who_decided(plan, thread, messages, changes),
        answered=replied or reworded,
        news=(*(each.id for each in new), *[None] * steered),
        from_maintainer=steered or any(each.speaker == "maintainer" for each in new),
    )


def said_in(plan: Plan, thread: Thread) -> list[Message]:
    return [message for each in thread.comments if (message := _message(each, plan, thread))]


def commands_in(comment: Comment) -> dict[str, Command]:
    """Keyed so that editing a comment does not make its commands new."""
    keyed: dict[str, Command] = {}
    if comment.role in (Role.MAINTAINER, Role.VISITOR):
        counts: dict[str, int] = {}
        for command in comment.reply.commands:
            verb = command.verb if command.verb in VERBS else "unknown"
            counts[verb] = counts.get(verb, 0) + (verb in ("revise", "ask"))
            keyed[f"{comment.id}-{verb}-{counts[verb]}"] = command
    if comment.role is Role.MAINTAINER and comment.reply.meant is not None:
        keyed[f"{comment.id}-meant-0"] = Command(MEANT, comment.reply.meant)
    return keyed


def as_it_reads_now(request: Request, thread: Thread) -> Request:
    comment = thread.comment(request.comment)
    command = commands_in(comment).get(request.key) if comment else None
    return request.but(text=command.text) if command else request


def key_of_answer(command_key: str) -> str:
    return f"answer-{command_key}"


def _exchanges(thread: Thread) -> tuple[Exchange, ...]:
    """As they stand on the issue, so one that was deleted or hidden there is forgotten."""
    ours = {each.ours.key: each for each in thread.comments if not each.hidden}
    found = [
        (command.text, answer.body)
        for comment in thread.comments
        if comment.role is Role.MAINTAINER
        for key, command in commands_in(comment).items()
        if command.verb == "ask" and (answer := ours.get(key_of_answer(key)))
    ]
    posted = [Exchange(question=q, answer=as_read(a)) for q, a in found[-MAX_EXCHANGES:]]
    return latest((*thread.exchanges, *posted))


def _message(comment: Comment, plan: Plan, thread: Thread) -> Message | None:
    if comment.role is Role.PLOOMY or comment.hidden:
        return None
    if comment.role is not Role.MAINTAINER and comment.id <= plan.inbox.frozen.last_comment:
        text = plan.inbox.frozen.comments.get(comment.id)
        return _frozen(comment, thread, text) if text else None
    if not may_answer(comment, thread):
        return None
    reply = comment.reply
    text = _words(reply)
    if not (reply.has_words or text != reply.text.strip()):
        return None
    speaker = "maintainer" if comment.role is Role.MAINTAINER else "issue author"
    live = reply.meant is None or comment.role is not Role.MAINTAINER
    labels, answers = labels_in(comment, plan, thread), answers_in(comment, plan, thread)
    return Message(comment.id, comment.author, speaker, text, labels, live, answers)


def may_answer(comment: Comment, thread: Thread) -> bool:
    is_author = comment.role is Role.VISITOR and comment.author == thread.author
    return is_author or comment.role is Role.MAINTAINER


def _frozen(comment: Comment, thread: Thread, text: str) -> Message:
    if may_answer(comment, thread):
        return Message(comment.id, comment.author, "issue author", text)
    return Message(comment.id, comment.author, "bystander", clip(text, MAX_BYSTANDER_CHARS))


def _unfrozen(plan: Plan, thread: Thread) -> int:
    """How many of the comments at pick-up did not fit even then."""
    return sum(
        comment.role in (Role.VISITOR, Role.BOT)
        and comment.id <= plan.inbox.frozen.last_comment
        and comment.id not in plan.inbox.frozen.comments
        for comment in thread.comments
    )


def _words(reply: Reply) -> str:
    asides = (command.text for command in reply.commands if command.verb in _CONVERSATIONAL)
    return "\n".join((reply.text, *asides)).strip()


def _fit(messages: Iterable[Message]) -> list[Message]:
    """Those who decide go before bystanders, and newer words before older."""
    kept, room = [], MAX_CONVERSATION_CHARS
    for message in sorted(messages, key=lambda each: (each.speaker == "bystander", -each.id)):
        if len(message.text) <= room:
            kept.append(message)
            room -= len(message.text)
    return sorted(kept, key=lambda each: each.id)


def _mark(name: object, text: str) -> str:
    return f"{name}:{digest(text)}"
