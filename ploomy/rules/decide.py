"""The next step for a plan, from one snapshot. Recovery is this same function, called again."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from ploomy.model import writes
from ploomy.model.pauses import LONGEST_BACKOFF, Hold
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
from ploomy.model.thread import STATUS_KEY, Thread
from ploomy.model.writes import Write
from ploomy.rules import (
    acting,
    alternatives,
    approval,
    lifecycle,
    questions,
    rejecting,
    sending,
    status,
    undoing,
    versions,
)
from ploomy.rules.admission import admit, catch_up
from ploomy.rules.commands import command_precedes_label, obey, recent_commands, reply_without_plan
from ploomy.rules.conversation import hear
from ploomy.rules.jobs import is_wanted
from ploomy.rules.limits import pause_notice
from ploomy.rules.phases import next_work

RECHECK_OWNER = timedelta(hours=1)
EVENT_PATIENCE = 3600


def decide(plan: Plan, seen: Snapshot | None, conditions: Conditions) -> Step:
    if of_runs := tend_runs(plan, conditions.live_runs):
        return of_runs
    if seen is None:
        return Read()
    return _take_in(plan, seen, conditions.now) or _act(plan, seen, conditions)


def tend_runs(plan: Plan, live: Mapping[str, str]) -> RunStep | None:
    """These need no snapshot, so a run is stopped and its answer stored while GitHub is away."""
    for run in plan.runs:
        if run.id not in live:
            return CollectRun(run)
        if live[run.id] == "running" and not is_wanted(plan, run):
            return StopRun(run)
    return None


def _take_in(plan: Plan, seen: Snapshot, now: datetime) -> Step | None:
    """Bring the record up to date with the issue. None once it is."""
    thread, held = seen.thread, plan.state is State.HELD
    if held and (first := _first_look(plan, thread, now)):
        return first
    # What we have posted comes first: a plan that was delivered cannot be cancelled.
    noted = plan if held else catch_up(lifecycle.describe(plan, thread), thread, now)
    if (noted := lifecycle.note_own_comments(noted, thread)) != plan:
        return Update(plan, noted)
    if in_doubt := sending.verdict_in_doubt(plan, seen, now):
        return _resting(plan, in_doubt) if isinstance(in_doubt, Wait) else in_doubt
    changes = () if held else _changes(plan, seen, now)
    changed = next((each for each in changes if each != plan), None)
    return Update(plan, changed) if changed else None


def _act(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    thread, now, held = seen.thread, conditions.now, plan.state is State.HELD
    reactions = (each for each in plan.outbox.due if isinstance(each, writes.React))
    if reaction := sending.first_of(reactions, plan, seen, now)[0]:
        return reaction
    command = None if held else acting.next_step(plan, seen, now)
    if command is not None and not isinstance(command, Wait):
        return command
    recheck = None if thread.served else now + RECHECK_OWNER
    work = Wait(recheck, plan.hold) if held else _work(plan, seen, conditions)
    if isinstance(work, Update | Preflight | Queue | Read):
        return work
    hold = work.hold if isinstance(work, Wait) else None
    owed, waits = sending.first_of(_owed(plan, thread, hold), plan, seen, now)
    if not isinstance(work, Wait):
        return owed or work
    # The status comment is first posted with its reason for waiting.
    wait = _earliest(work, [*waits, *filter(None, [command]), Wait(_look_again(thread, now))])
    if wait.hold != plan.hold and not (owed and plan.outbox.attempts):
        return _resting(plan, wait)
    edit = status.routine_edit(plan, thread, now)
    if owed or edit is None:
        return owed or wait
    edited = edit if isinstance(edit, Wait) else sending.send(edit, plan, seen, now)
    return _earliest(wait, [edited._replace(hold=None)]) if isinstance(edited, Wait) else edited


def _work(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    # Nothing is spent on an issue, such as a locked one, where GitHub lets us say nothing.
    refused = plan.outbox.attempts.get(STATUS_KEY)
    unbegun = plan.state in UNDER_WAY and not (plan.runs or STATUS_KEY in plan.outbox.sent)
    if refused and refused.hold and unbegun:
        return Wait(hold=refused.hold)
    step = next_work(plan, seen, conditions)
    return sending.send(step.write, plan, seen, conditions.now) if isinstance(step, Send) else step


def _resting(plan: Plan, wait: Wait) -> Step:
    if wait.hold == plan.hold:
        return wait
    return Update(plan, lifecycle.tried(plan).but(hold=wait.hold))


def _earliest(main: Wait, others: Iterable[Wait]) -> Wait:
    """`main`, cut short by any other timer."""
    timed = [each for each in (main, *others) if each.until]
    until = min((each.until for each in timed if each.until), default=None)
    hold = main.hold or next((each.hold for each in timed if each.hold), None)
    return Wait(until, hold, main.queued, any(each.brief for each in timed))


def _first_look(plan: Plan, thread: Thread, now: datetime) -> Step | None:
    may_plan = thread.open and not thread.is_pull
    if may_plan and (thread.labelled or recent_commands(thread, now)):
        admitted = admit(lifecycle.describe(plan, thread), thread, now)
        is_held = admitted.hold and thread.labelled
        if admitted != plan and (admitted.state is not State.HELD or is_held):
            return Update(plan, admitted)
    if plan.hold and not (may_plan and thread.labelled):
        return Update(plan, None)
    answer = reply_without_plan(thread, now)
    if plan.hold:  # with no hold, it was never stored
        is_new = answer and plan.enqueue(answer) != plan
        return Update(plan, plan.enqueue(answer)) if answer and is_new else None
    return Send(answer) if answer else Wait(_look_again(thread, now))


def _changes(plan: Plan, seen: Snapshot, now: datetime) -> Iterator[Plan]:
    """What the issue may have changed, in the order in which it must be taken in."""
    thread = seen.thread
    yield lifecycle.deliver(plan, thread, now)
    yield questions.await_answer(plan, now)
    # After sleep, commands and a new label are seen at once. They count in the order they came.
    so_far = thread.but(labelling=None) if command_precedes_label(plan, thread) else thread
    yield lifecycle.note_labelling(plan, so_far)
    yield approval.note_ticks(plan, thread)
    yield alternatives.note_confirmed(plan, thread)
    yield undoing.refuse_label(plan, so_far)
    yield lifecycle.start_again(plan, so_far, now)
    yield undoing.refuse_alternatives(plan, thread)
    yield alternatives.take(plan, undoing.without_refused(plan, thread), seen.at)
    yield obey(plan, thread, now)
    yield alternatives.answer_idle(plan, thread)
    yield undoing.explain_lost_label(plan, thread)
    yield versions.note_request(plan, thread)
    yield lifecycle.withdraw(plan, thread, now)
    yield rejecting.clear_up(plan, thread)
    yield questions.note_ticks(plan, thread, now)
    if plan.state in AWAITING:
        yield questions.take_answer(plan, hear(plan, thread), seen.at)


def _owed(plan: Plan, thread: Thread, hold: Hold | None) -> Iterator[Write]:
    """In order. Of the comments that a person has deleted, only two are needed again."""
    if acknowledgement := status.acknowledgement(plan, thread):
        yield acknowledgement
    asked = plan.open_round
    if plan.state in AWAITING and asked and status.is_missing(plan, asked.key, thread):
        yield writes.Questions(key=asked.key)
    if label := approval.next_write(plan, thread):
        yield label
    yield from sending.queued(plan)
    if hold == plan.hold and (notice := pause_notice(plan)):
        yield notice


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
