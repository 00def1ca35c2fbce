"""The result of `ploomy check`."""

from collections.abc import Iterator

from ploomy.cli.views import screen
from ploomy.cli.views.screen import Line, wrapped
from ploomy.model.jobs import Checkup
from ploomy.templating import counted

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
    for test in found.tests:
        verdict, style = ("passes", "green") if test.passed else ("fails", "red")
        yield from wrapped(test.name, columns, f"{verdict:<12}", style)
        if not test.passed:
            last = (test.command, *test.printed.splitlines()[-15:], test.invalid)
            yield from (Line(" " * 12 + line) for line in last if line.strip())
    altered = [f"{path} ({fate})" for path, fate in found.test_files.items() if fate != "unchanged"]
    lists = {
        "The plan's tests that the work has changed or dropped": altered,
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
    if found.tests:
        passed = sum(each.passed for each in found.tests)
        reader = f" {passed} of {counted(len(found.tests), 'test')} passed, as handed off."
    yield Line()
    yield from wrapped(f"{found.tally}, against version {found.version}.{reader}", columns)
    if not found.is_conclusive:
        yield from wrapped("Reading could not settle the rest. Stop, and report this.", columns)
