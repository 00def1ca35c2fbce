"""After delivery: has the code moved under the plan?

The daemon and any clone both go by the plan's text, the commit that it was written against, and
the base branch now. Contents are compared, not history, so a force-push makes no difference.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from ploomy.citations.definitions import Source
from ploomy.citations.symbols import MAX_SEARCHED_BYTES
from ploomy.model.delivery import Drift
from ploomy.text.step_files import Cited


@dataclass(frozen=True)
class Comparison:
    cited: Collection[Cited]
    before: Mapping[str, str | None]  # git's object at each path, at the plan's commit
    after: Mapping[str, str | None]  # and on the base branch now

    @property
    def to_read(self) -> dict[str, tuple[str, str]]:
        """By path, the two blobs of each changed file in which the plan cites a symbol."""
        pairs = (
            (each.path, self.before.get(each.path), self.after.get(each.path))
            for each in self.cited
            if each.line or each.symbol
        )
        return {path: (old, new) for path, old, new in pairs if old and new and old != new}


def drift(comparison: Comparison, contents: Mapping[str, bytes | None]) -> tuple[Drift, ...]:
    """`contents` has the blobs of `to_read`. Nothing is claimed of one that could not be read."""
    by_path = groupby(sorted(comparison.cited, key=lambda it: it.path), key=lambda it: it.path)
    found = (_drift_in(path, list(cited), comparison, contents) for path, cited in by_path)
    return tuple(dict.fromkeys(each for in_file in found for each in in_file))


def without_own_work(found: Iterable[Drift], merged: Collection[str]) -> tuple[Drift, ...]:
    """`merged` has the files of the pull requests that carried out the plan, or a step of it."""
    return tuple(each for each in found if each.path not in merged)


def _drift_in(
    path: str, cited: list[Cited], comparison: Comparison, contents: Mapping[str, bytes | None]
) -> Iterator[Drift]:
    before, after = comparison.before.get(path), comparison.after.get(path)
    actions = {each.action for each in cited}
    if not before and after and "create" in actions:
        yield Drift(path=path, change="created")
    # A file that the plan would delete is not missed, unless a step has to work on it first.
    if before and not after and actions != {"delete"}:
        yield Drift(path=path, change="renamed or deleted")
    if not (before and after and before != after):
        return
    old, new = contents.get(before), contents.get(after)
    if old is None or new is None or max(len(old), len(new)) >= MAX_SEARCHED_BYTES:
        return
    source, later = Source(path, old), Source(path, new)
    for each in cited:
        line = source.line_of(each.symbol) if each.symbol else each.line
        if line and (change := source.change_at(line, later)):
            yield Drift(
                path=path,
                change=change.kind,
                symbol=change.symbol,
                line=None if change.symbol else line,
            )
