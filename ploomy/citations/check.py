"""Checking what a plan says about the code against the commit it was written for."""

from collections.abc import Collection, Iterator, Mapping
from itertools import filterfalse

from ploomy.citations.paths import Paths, leaves_the_checkout, parents
from ploomy.citations.pointers import PLACEHOLDER, is_pointer
from ploomy.citations.prose import missing_paths
from ploomy.citations.symbols import nearest_symbols, symbol_line
from ploomy.model.answers import Draft, FileChange
from ploomy.model.citations import (
    IN_LFS,
    IN_LINK,
    IN_SUBMODULE,
    MISSING,
    NOT_DOWNLOADED,
    NOT_TEXT,
    OUTSIDE,
    TOO_LARGE,
    Check,
    Citation,
    Problem,
    tidy_path,
    unwrapped,
)
from ploomy.model.who_decided import repeats_an_option

# A plan with more problems than this is beyond hints, and they are what takes time.
_MAX_HINTED = 100


def tidy(draft: Draft) -> Draft:
    """The draft with its paths spelt as git spells them, and its steps and files in agreement."""
    files = [
        file.but(path=tidy_path(file.path), symbol=unwrapped(file.symbol or "") or None)
        for file in draft.files
    ]
    paths = [[tidy_path(path) for path in step.paths if path.strip()] for step in draft.steps]
    listed = Paths({file.path for file in files})
    unlisted = dict.fromkeys(path for each in paths for path in each if path not in listed)
    files += (FileChange(path=path, action="modify") for path in unlisted)
    for path in (file.path for file in files if not any(file.path in each for each in paths)):
        name = path.rpartition("/")[2]
        naming = [
            each for each, step in zip(paths, draft.steps, strict=True) if name in step.detail
        ]
        for each in naming or paths[:1]:
            each.append(path)
    steps = [
        step.but(paths=tuple(dict.fromkeys(each)))
        for step, each in zip(draft.steps, paths, strict=True)
    ]
    return draft.but(files=tuple(files), steps=tuple(steps))


def files_to_read(draft: Draft, tree: Mapping[str, str]) -> set[str]:
    """The files whose contents `check_plan` needs."""
    return {f.path for f in draft.files if f.symbol and f.action != "create" and f.path in tree}


def check_plan(
    draft: Draft,
    tree: Mapping[str, str],
    contents: Mapping[str, str],
    submodules: Collection[str] = (),
    links: Collection[str] = (),
) -> Check:
    """Check a tidied draft. `tree` gives the blob of each path in the commit."""
    real = Paths(tree, submodules, links)
    results = [_check_file(file, tree, contents, real) for file in draft.files]
    problems = [result for result in results if isinstance(result, Problem)]

    listed = Paths({file.path for file in draft.files})
    in_steps = dict.fromkeys(path for step in draft.steps for path in step.paths)
    problems += (_unlisted(path, real) for path in in_steps if path not in listed)
    problems += (
        _unlisted(path, real)
        for path in missing_paths(_prose(draft), real, listed)
        if path not in in_steps
    )
    hinted = [_with_hints(problem, real, contents) for problem in problems[:_MAX_HINTED]]
    return Check(
        verified=tuple(result for result in results if isinstance(result, Citation)),
        problems=(*hinted, *problems[_MAX_HINTED:]),
    )


def _check_file(
    file: FileChange, tree: Mapping[str, str], contents: Mapping[str, str], real: Paths
) -> Citation | Problem:
    path, symbol, line = file.path, file.symbol, None
    if reason := _wrong_with_path(file, real):
        return _problem(path, reason, symbol)
    if symbol and file.action != "create":
        if reason := _why_not_searched(path, contents, real):
            return _problem(path, reason, symbol)
        text = contents[path]
        line = symbol_line(symbol, text)
        if line is None:
            # Other encodings, read as UTF-8, leave NULs between letters or lose the accented ones.
            is_garbled = "\0" in text or ("\ufffd" in text and not symbol.isascii())
            return _problem(path, NOT_TEXT if is_garbled else "does not contain the symbol", symbol)
    return Citation(path=path, symbol=symbol, line=line, blob=tree.get(path))


def _why_not_searched(path: str, contents: Mapping[str, str], real: Paths) -> str | None:
    if path in real.links:
        return IN_LINK
    if path in real.submodules:
        return IN_SUBMODULE
    if path not in real.files:
        return "is not a file that can be searched for the symbol"
    if path not in contents:
        return TOO_LARGE
    if contents[path] == PLACEHOLDER:
        return NOT_DOWNLOADED
    return IN_LFS if is_pointer(contents[path]) else None


def _wrong_with_path(file: FileChange, real: Paths) -> str | None:
    if leaves_the_checkout(file.path):
        return OUTSIDE
    if real.in_submodule(file.path):
        return IN_SUBMODULE
    if real.behind_link(file.path):
        return IN_LINK
    if file.action != "create":
        return None if file.path in real else MISSING
    if file.path in real:
        return "is to be created, but already exists"
    if any(parent in real.files for parent in parents(file.path)):
        return "cannot be created under a file"
    return None


def _unlisted(path: str, real: Paths) -> Problem:
    if leaves_the_checkout(path):
        return _problem(path, OUTSIDE)
    if real.in_submodule(path):
        return _problem(path, IN_SUBMODULE)
    if real.behind_link(path):
        return _problem(path, IN_LINK)
    return _problem(path, "is in a step, but not among the files" if path in real else MISSING)


def _problem(path: str, reason: str, symbol: str | None = None) -> Problem:
    return Problem(path=path, symbol=symbol, reason=reason, nearest=())


def _with_hints(problem: Problem, real: Paths, contents: Mapping[str, str]) -> Problem:
    if not problem.mendable:
        return problem
    if problem.path not in real:
        return problem.but(nearest=real.nearest(problem.path))
    if problem.symbol and problem.path in contents:
        return problem.but(nearest=nearest_symbols(problem.symbol, contents[problem.path]))
    return problem


def _prose(draft: Draft) -> Iterator[str]:
    """The plan's own words. The rows and alternatives are left out: they name what is not there."""
    yield from (draft.summary, draft.plan)
    for step in draft.steps:
        yield from (step.title, step.detail, step.check)
    # Ploomy copies these from the questions and alternatives, so no repair could change them.
    yield from filterfalse(repeats_an_option, (*draft.decisions, *draft.assumptions))
    yield from (*draft.risks, *draft.out_of_scope, *draft.notes)
