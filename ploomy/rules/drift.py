"""After delivery: has the code moved under the plan?"""

from collections.abc import Mapping

from ploomy.model.delivery import Delivery, Drift, PlannedFile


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
