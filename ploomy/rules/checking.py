"""Setting work against its plan: what of a diff the reviewer gets, and what its answer comes to."""

from collections.abc import Sequence

from ploomy.model.answers import Comparison, StepVerdict
from ploomy.model.jobs import Change, Checkup, Difference
from ploomy.model.roles import AgentName
from ploomy.model.values import digest
from ploomy.text.clipping import named
from ploomy.text.plan_file import parse

# The diff only shows where to look, so it must leave the reviewer room to read the code.
MAX_DIFF_CHARS = 200_000
MAX_PLANNED_CHARS = 50_000  # of one file
MAX_UNPLANNED_CHARS = 10_000
_LEFT_OUT = "\n[The rest of this file's changes is left out.]\n"
_WORST_FIRST = ("missing", "partial", "unverified", "done")


def change_from(
    found: Difference, plan_text: str, base: str, head: str, unread: Sequence[str] = ()
) -> Change:
    """Files that the plan names come first, then the smallest changes, while there is room."""
    shown, cut, room = [], [], MAX_DIFF_CHARS
    for path, patch in sorted(
        found.patches.items(), key=lambda each: (each[0] not in plan_text, len(each[1]))
    ):
        limit = min(room, MAX_PLANNED_CHARS if path in plan_text else MAX_UNPLANNED_CHARS)
        if not patch or len(patch) > limit or "\nBinary files " in patch:
            cut.append(path)
        if limit:
            shown.append(patch if len(patch) <= limit else patch[:limit] + _LEFT_OUT)
        room -= min(len(patch), limit)
    return Change(
        diff="".join(shown),
        head=head,
        base=base,
        commit=found.commit,
        cut=named(cut),
        unread=named([*found.unread, *unread]),
    )


def checkup(
    answer: Comparison, plan_text: str, change: Change, version: int, by: AgentName | None
) -> Checkup:
    """Every step gets one verdict, and one that the reviewer passed over is not thereby done."""
    worst_last = sorted(answer.step_verdicts, key=lambda each: -_WORST_FIRST.index(each.verdict))
    given = {str(each.step).strip(" .").lower(): each for each in worst_last}
    silent = (
        StepVerdict(step=0, verdict="unverified", evidence="The reviewer gave no verdict.")
        if by
        else StepVerdict(step=0, verdict="missing", evidence="Nothing has changed.")
    )
    verdicts = tuple(
        given.get(label, silent).but(step=int(label) if label.isdecimal() else label, title=title)
        for label, title in steps_to_judge(plan_text).items()
    )
    about = change.model_dump(exclude={"diff", "commit"})
    whole = answer.but(step_verdicts=verdicts)
    return Checkup(**dict(whole), **about, version=version, by=by, of=subject(plan_text, change))


def steps_to_judge(plan_text: str) -> dict[str, str]:
    """Each title, by its label. A plan without steps is judged as one."""
    return {each.label: each.title for each in parse(plan_text).steps} or {"1": "The whole plan"}


def subject(plan_text: str, change: Change) -> str:
    """The same for two checks that would give the reviewer the same to read."""
    read = (plan_text, change.commit, change.diff, change.cut, change.unread)
    return digest(repr((*read, *change.test_files.items())))
