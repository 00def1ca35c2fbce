"""The next step for a plan, from one snapshot. Recovery is this same function, called again."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from ploomy.model.outbox import STEP_KEY, Write
from ploomy.model.pauses import LONGEST_BACKOFF
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, UNDER_WAY, State
from ploomy.model.steps import (
    CollectRun,
    Conditions,
    Preflight,
    Queue,
    Read,
    RunStep,
    Send,
    Snapshot,
    Step,
    StopRun,
    Update,
    Wait,
)
from ploomy.model.thread import STATUS_KEY, Source, Thread
from ploomy.rules import acting, alternatives, lifecycle, questions
from ploomy.rules.admission import admit, catch_up
from ploomy.rules.commands import command_precedes_label, correct, obey
from ploomy.rules.conversation import hear
from ploomy.rules.jobs import is_wanted
from ploomy.rules.limits import pause_notice
from ploomy.rules.phases import next_work

RECHECK_OWNER = timedelta(hours=1)
# GitHub gives a request ten seconds, so a write can land that long after it seemed to fail.
SETTLE = timedelta(seconds=10)
# The lists in which a new issue is looked for lag behind it.
ISSUES_SETTLE = timedelta(seconds=60)
# Whoever deletes a comment this often means it.
MAX_POSTINGS = 3
EVENT_PATIENCE = 3600


def decide(plan: Plan, seen: Snapshot | None, conditions: Conditions) -> Step:
    if of_runs := tend_runs(plan, conditions.live_runs):
        return of_runs
    if seen is None:
        return Read()
    step = _next(plan, seen, conditions)
    if not isinstance(step, Wait):
        return step
    if plan.hold != step.hold:
        return Update(plan, lifecycle.tried(plan).but(hold=step.hold))
    write = pause_notice(plan)
    return Send(write) if write and not plan.outbox.unconfirmed else step


def tend_runs(plan: Plan, live: Mapping[str, str]) -> RunStep | None:
    """These need no snapshot, so a run is stopped and its answer stored while GitHub is away."""
    for run in plan.runs:
        if run.id not in live:
            return CollectRun(run)
        if live[run.id] == "running" and not is_wanted(plan, run):
            return StopRun(run)
    return None


def _next(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    thread, now, held = seen.thread, conditions.now, plan.state is State.HELD
    if held and (first := _first_look(plan, thread, now)):
        return first
    # What we have posted comes first: a plan that was delivered cannot be cancelled.
    noted = plan if held else catch_up(lifecycle.describe(plan, thread), thread, now)
    if (noted := lifecycle.note_own_comments(noted, thread)) != plan:
        return Update(plan, noted)
    if plan.outbox.unconfirmed:
        key, sent_at = plan.outbox.unconfirmed
        settle = ISSUES_SETTLE if key.startswith(STEP_KEY) else SETTLE
        if sent_at <= seen.at < sent_at + settle:
            return Wait(sent_at + settle, plan.hold, brief=True)
        return Update(plan, plan.but(outbox__unconfirmed=None))
    changes = [correct(plan, thread)] if held else _changes(plan, seen, now)
    if changed := next((each for each in changes if each != plan), None):
        return Update(plan, changed)
    if reaction := plan.outbox.first("reaction"):
        return Send(reaction)
    later = None if held else acting.next_step(plan, seen, now)
    if later is not None and not isinstance(later, Wait):
        return later
    recheck = None if thread.served else now + RECHECK_OWNER
    step = Wait(recheck, plan.hold) if held else next_work(plan, seen, conditions)
    if isinstance(step, Update | Preflight | Queue):
        return step
    # The status comment is first posted with its reason for waiting.
    if not (isinstance(step, Wait) and step.hold != plan.hold) and (write := _owed(plan, thread)):
        return Send(write)
    if isinstance(step, Wait) and later and later.until:
        step = step._replace(until=min(later.until, step.until or later.until), brief=later.brief)
    if isinstance(step, Wait) and (again := _look_again(thread, now)):
        return step._replace(until=min(again, step.until or again))
    return step


def _first_look(plan: Plan, thread: Thread, now: datetime) -> Step | None:
    if not (thread.open and thread.labelled):
        return Update(plan, None) if plan.hold else Wait()  # with no hold, it was never stored
    admitted = admit(lifecycle.describe(plan, thread), thread, now)
    if admitted != plan and (admitted.state is not State.HELD or admitted.hold):
        return Update(plan, admitted)
    return None if plan.hold else Wait(_look_again(thread, now))


def _changes(plan: Plan, seen: Snapshot, now: datetime) -> Iterator[Plan]:
    """What the issue may have changed, in the order in which it must be taken in."""
    thread = seen.thread
    yield lifecycle.deliver(plan, thread, now)
    yield questions.await_answer(plan, now)
    # After sleep, commands and a new label are seen at once. They count in the order they came.
    so_far = thread.but(labelling=None) if command_precedes_label(plan, thread) else thread
    yield lifecycle.note_labelling(plan, so_far)
    yield lifecycle.start_again(plan, so_far, now)
    yield alternatives.take(plan, thread, seen.at)
    yield obey(plan, thread, now)
    yield lifecycle.withdraw(plan, thread, now)
    yield questions.note_ticks(plan, thread, now)
    if plan.state in AWAITING:
        source = seen.source if isinstance(seen.source, Source) else None
        yield questions.take_answer(plan, hear(plan, thread), source, seen.at)


def _owed(plan: Plan, thread: Thread) -> Write | None:
    """The comment that is due. Of those deleted by a person, only two are needed again."""

    def is_missing(key: str) -> bool:
        sent = plan.outbox.sent.get(key)
        return not sent or (not thread.comment(sent.id) and sent.times < MAX_POSTINGS)

    it = plan.delivery
    has_news = plan.followed and it and (it.drift or it.pulls or it.approval or it.sub_issues)
    if (plan.state in UNDER_WAY or has_news) and is_missing(STATUS_KEY):
        return Write(key=STATUS_KEY, kind="status")
    if plan.state in AWAITING and plan.open_round and is_missing(plan.open_round.key):
        return Write(key=plan.open_round.key, kind="questions")
    return next(iter(plan.outbox.without("file").due), None)


def _look_again(thread: Thread, now: datetime) -> datetime | None:
    """GitHub's lists can lag behind the issue. The longer one has, the later we look."""
    lag = (now - thread.updated_at).total_seconds()
    # A renamed label's event never comes.
    event_missing = thread.labelled and thread.labelling is None and abs(lag) < EVENT_PATIENCE
    # The count can stay too high for good, since it includes hidden accounts' comments.
    comments_missing = (thread.lacks_comments or thread.lacks_edits) and lag < LONGEST_BACKOFF
    if not (thread.open and thread.served and (event_missing or comments_missing)):
        return None
    return now + timedelta(seconds=min(max(lag, 2), LONGEST_BACKOFF))
