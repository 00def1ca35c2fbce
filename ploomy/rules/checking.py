"""Setting work against its plan: what of a diff the reviewer gets, and what its answer comes to."""

import re
from collections.abc import Collection

from ploomy.model.answers import Comparison, StepVerdict
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Change, Checkup
from ploomy.model.outcomes import AgentName
from ploomy.model.values import digest
from ploomy.text.plan_file import parse

MAX_DIFF_CHARS = 500_000
MAX_UNPLANNED_CHARS = 10_000  # of one file, such as a lock file


def fitted(diff: str, plan_text: str, delivery: Delivery) -> str | None:
    """Planned files whole, and the start of every other. None if that is still too long."""
    planned = parse(plan_text).new_paths | {each.path for each in delivery.files}
    patches = [
        patch
        if len(patch) <= MAX_UNPLANNED_CHARS or _is_of(patch, planned)
        else f"{patch[:MAX_UNPLANNED_CHARS]}\n[The rest of this file's changes is left out.]\n"
        for patch in re.split(r"(?m)^(?=diff --git )", diff)
    ]
    return "".join(patches) if sum(map(len, patches)) <= MAX_DIFF_CHARS else None


def checkup(
    answer: Comparison, plan_text: str, change: Change, version: int, by: AgentName | None
) -> Checkup:
    """A step that the reviewer passed over is not thereby done."""
    titles = [each.title for each in parse(plan_text).steps]
    given = {each.step: each for each in answer.step_verdicts}
    silent = (
        StepVerdict(step=0, verdict="unverified", evidence="The reviewer gave no verdict.")
        if by
        else StepVerdict(step=0, verdict="missing", evidence="Nothing has changed.")
    )
    steps = [given.get(n, silent).but(step=n, title=title) for n, title in enumerate(titles, 1)]
    whole = answer.but(step_verdicts=tuple(steps or given.values() or [silent.but(step=1)]))
    about = change.model_dump(exclude={"diff"})
    return Checkup(**dict(whole), **about, version=version, by=by, of=subject(plan_text, change))


def subject(plan_text: str, change: Change) -> str:
    return digest(f"{plan_text}\n{change.diff}")


def _is_of(patch: str, paths: Collection[str]) -> bool:
    header = patch.partition("\n")[0]
    return any(f" b/{path}" in header for path in paths)
