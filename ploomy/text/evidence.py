"""What running a plan's tests showed, in one line."""

from ploomy.model.work import Work
from ploomy.templating import counted


def in_one_line(work: Work) -> str:
    if not ((trial := work.trial) and work.evidence):
        commit = (work.beneath or work.commit or "")[:7]
        return f"The code was only read, at `{commit}`, and not run."
    failing, at = len(trial.failing), f"at `{(work.beneath or work.evidence.commit)[:7]}`"
    guards = len(trial.kept) - failing
    guard = f"{'guards' if guards == 1 else 'guard'} what must stay"
    if not failing:
        counts = f"{counted(guards, 'test')} {guard}"
    else:
        counts = f"{counted(failing, 'test')} {'fails' if failing == 1 else 'fail'} today"
        counts += f", and {guards} {guard}" if guards else ""
    if trial.request == "feature":
        return f"Tested {at}: {counts}."
    if trial.reproduces:
        return f"Reproduced {at}: {counts}."
    return f"No test shows the reported fault {at}, so its cause was only read: {counts}."


def in_full(work: Work) -> str:
    """For a terminal, which has no folds."""
    evidence, trial = work.evidence, work.trial
    left_out = (
        f"Left out: {each.name} ({each.problem})." for each in (trial.left_out if trial else ())
    )
    trouble = (evidence.trouble, evidence.remedy) if evidence else ()
    return " ".join(filter(None, (in_one_line(work), *trouble, *left_out)))


def rows_seen(work: Work) -> set[int] | None:
    """The rows under Behaviour, from 1, that a test has shown. None where none was run."""
    if not (trial := work.trial):
        return None
    # A test of the fault that passes has not shown what its row says of today.
    unseen = {each.row for each in trial.of_the_fault if each.reported and not trial.reproduces}
    return {each.row for each in trial.kept} - unseen
