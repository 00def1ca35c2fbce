"""The result of `ploomy check`."""

from collections.abc import Iterator

from ploomy.cli.views import screen
from ploomy.cli.views.screen import Line, wrapped
from ploomy.model.jobs import Checkup

_STYLES = {"done": "green", "partial": "yellow", "missing": "red", "unverified": "magenta"}


def print_checkup(found: Checkup, as_json: bool) -> None:
    if as_json:
        screen.print_json(found.model_dump(mode="json"))
    else:
        screen.print_lines(_lines(found, screen.width()))


def _lines(found: Checkup, columns: int) -> Iterator[Line]:
    for each in found.step_verdicts:
        title = f"{each.step}. {each.title}"
        yield from wrapped(title, columns, f"{each.verdict:<12}", _STYLES[each.verdict])
        yield from wrapped(each.evidence, columns, " " * 12)
    lists = {
        "Rows with no test": found.untested_rows,
        "Changes that the plan did not call for": found.unplanned_changes,
        "Not shown whole in the diff, though the reviewer could open them": found.cut,
        "Not read (a new file is read once you `git add` it)": found.unread,
    }
    for heading, items in lists.items():
        yield from (Line(), Line(heading, "bold")) if items else ()
        for item in items:
            yield from wrapped(item, columns, "- ")
    reader = f" {found.by.capitalize()} read the code, and ran nothing." if found.by else ""
    yield Line()
    yield from wrapped(f"{found.tally}, against version {found.version}.{reader}", columns)
    if not found.is_conclusive:
        yield from wrapped("Reading could not settle the rest. Stop, and report this.", columns)
