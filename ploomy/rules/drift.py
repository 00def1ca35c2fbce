"""After delivery: has the code moved under the plan, and how does a pull request compare?"""

from collections.abc import Mapping
from dataclasses import dataclass

from ploomy.model.delivery import Delivery, Drift, PlannedFile, Pull


@dataclass(frozen=True)
class Comparison:
    touched: tuple[str, ...]
    missing: tuple[str, ...]
    unplanned: tuple[str, ...]


def watched_files(delivery: Delivery) -> tuple[PlannedFile, ...]:
    """The files whose state at the plan's commit is known."""
    return tuple(file for file in delivery.files if file.blob or file.action == "create")


def drift(delivery: Delivery, blobs: Mapping[str, str | None]) -> tuple[Drift, ...]:
    """Compare contents, not history, so that neither force-pushes nor large diffs matter."""
    pulls = (*delivery.pulls, *delivery.step_pulls)
    carried_out = {path for pull in pulls if pull.merged for path in pull.files or ()}
    found = tuple(
        Drift(path=file.path, change="created")
        if file.blob is None
        else Drift(path=file.path, change="changed" if blobs[file.path] else "renamed or deleted")
        for file in watched_files(delivery)
        if blobs[file.path] != file.blob and file.path not in carried_out
    )
    same_files = [each.path for each in found] == [each.path for each in delivery.drift]
    return delivery.drift if same_files else found


def compare(delivery: Delivery, pull: Pull) -> Comparison:
    planned = [file.path for file in delivery.files]

    changed_files = pull.files or ()

    def covers(plan_path: str, changed: str) -> bool:
        return changed == plan_path or changed.startswith(plan_path.rstrip("/") + "/")

    touched = [path for path in planned if any(covers(path, each) for each in changed_files)]
    return Comparison(
        touched=tuple(touched),
        missing=tuple(path for path in planned if path not in touched),
        unplanned=tuple(
            each
            for each in changed_files
            if not each.startswith(".plans/") and not any(covers(path, each) for path in planned)
        ),
    )
