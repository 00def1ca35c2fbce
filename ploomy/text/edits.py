"""Changes to a text that leave the rest of it as it is: a planner's edits, and merges."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ploomy.model.answers import Replacement
from ploomy.text.filter import Filter

Unapplied = tuple[Replacement, ...]


class _Hunk(NamedTuple):
    """The lines that take the place of those from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]

    def overlaps(self, other: "_Hunk") -> bool:
        return self.start < other.end and other.start < self.end


def edited(text: str, edits: Iterable[Replacement]) -> tuple[str, Unapplied]:
    """The new text, and the edits that name no one place in it or are slips."""
    unapplied = []
    for edit in edits:
        found = text.count(edit.find) if edit.find else 0
        fits = found == 1 or (found and edit.everywhere)
        fits = fits and not edit.is_slip
        if fits and (changed := text.replace(edit.find, edit.replace)).strip():
            text = changed
        else:
            unapplied.append(edit)
    return text, tuple(unapplied)


def merged(base: str, persons: str, planners: str) -> tuple[str, Unapplied]:
    """Both sets of changes to `base`, and those of the planner's that gave way to the person's."""
    lines = base.split("\n")
    kept = list(_hunks(lines, persons))
    others = [hunk for hunk in _hunks(lines, planners) if hunk not in kept]
    lost = [hunk for hunk in others if any(map(hunk.overlaps, kept))]
    unapplied = (
        Replacement(find="\n".join(lines[start:end]), replace="\n".join(new))
        for start, end, new in lost
    )
    return _patched(lines, [*kept, *(it for it in others if it not in lost)]), tuple(unapplied)


def filtered(text: str, base: str, clean: Filter) -> str:
    """`text` through the filter, except for the lines that it still has from `base`.

    A replacement cannot be filtered alone, since what is safe depends on whether it lands in code.
    So both texts are filtered whole, and a line is put back only where both came out the same.
    """
    lines = clean.block(base).split("\n")
    new = list(_hunks(lines, clean.block(text)))
    put_back = (
        hunk
        for hunk in _hunks(lines, base.strip("\n"))
        # Lines that the filter added are fences, and may now hold the planner's words too.
        if len(hunk.lines) >= hunk.end - hunk.start and not any(map(hunk.overlaps, new))
    )
    return _patched(lines, [*put_back, *new])


def _hunks(lines: list[str], changed: str) -> Iterator[_Hunk]:
    """A line each where possible, so that changes to neighbouring lines do not collide."""
    new = changed.split("\n")
    for kind, start, end, first, last in SequenceMatcher(None, lines, new).get_opcodes():
        if kind == "replace" and end - start == last - first:
            yield from (_Hunk(n, n + 1, [it]) for n, it in enumerate(new[first:last], start))
        elif kind != "equal":
            yield _Hunk(start, end, new[first:last])


def _patched(lines: list[str], hunks: list[_Hunk]) -> str:
    result: list[str] = []
    done = 0
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
        result += [*lines[done : hunk.start], *hunk.lines]
        done = hunk.end
    return "\n".join([*result, *lines[done:]])
