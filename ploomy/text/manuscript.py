"""A plan's text while it is being written: its file, less what Ploomy adds to each version.

Ploomy adds the provenance line, the citations' links, and the notes on what could not be verified.
`from_file` takes those out and `to_file` puts in new ones. All else passes through unchanged.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from urllib.parse import quote

from ploomy.model.answers import Choice, Draft, FileChange
from ploomy.model.citations import IN_SUBMODULE, MISSING, OUTSIDE, Check
from ploomy.model.plan import Plan
from ploomy.model.work import Written
from ploomy.templating import render
from ploomy.text.contents import (
    ALTERNATIVE_MARK,
    CHOICE_LABEL,
    ITEM_MARK,
    choice_items,
    list_items,
    section_body,
)
from ploomy.text.edits import filtered
from ploomy.text.filter import Filter
from ploomy.text.first_draft import FOLLOW_THE_CHOICES, LAYOUT, from_draft
from ploomy.text.plan_file import UNTITLED, parse
from ploomy.text.step_files import MARKS, as_written, with_citations

_NOT_VERIFIED = "Not verified"
_OUR_NOTE = re.compile(
    rf"(?m)^[-*+] +(?:`.+` (?:{MISSING}|{OUTSIDE}|{IN_SUBMODULE})"
    r"|The planner meant to replace .+ \*\*that edit could not be made\*\*)\.$\n?"
)


def text_of(written: Written) -> str:
    return written.text or from_draft(written.draft)


def from_file(file: str, known: Draft | None) -> str:
    """The file shows only a symbol's line, so the symbols come from an earlier version, if any."""
    document = parse(file)
    text = document.text
    if document.provenance:
        above, _, below = text.partition(document.provenance)
        text = _joined(above, below.lstrip(" "))
    notes = section_body(parse(text), _NOT_VERIFIED.casefold())
    if _OUR_NOTE.search(notes):
        text = _with_section(text, _NOT_VERIFIED, _OUR_NOTE.sub("", notes))
    symbols = {each.path: each.symbol for each in reversed(known.files if known else ())}
    return with_citations(
        parse(text).text, lambda it: as_written(it.but(symbol=it.symbol or symbols.get(it.path)))
    )


def to_file(plan: Plan, clean: Filter) -> str:
    work, final = plan.work, plan.work.final
    assert final and final.check
    clean = clean.for_file(plan.origin.repo_url, work.commit)
    text = parse(filtered(text_of(final), final.base, clean)).text
    created = {file.path for file in final.draft.files if file.action == "create"}
    text = with_citations(text, partial(_cited, plan, final.check, created, clean))
    in_steps = {path for step in final.draft.steps for path in step.paths}
    notes = render(
        "text/not_verified.md.j2",
        problems=[each for each in final.check.problems if each.path not in in_steps],
        # An edit that was to take out a secret repeats it.
        edits=() if work.tries.secrets else final.unapplied,
        clean=clean,
    )
    if notes.strip():
        theirs = section_body(parse(text), _NOT_VERIFIED.casefold())
        text = _with_section(text, _NOT_VERIFIED, _joined(notes, theirs))
    provenance = render("text/provenance.md.j2", plan=plan, work=work, clean=clean)
    if not text.startswith("# "):
        text = _with_heading_first(text)
    heading, _, rest = text.partition("\n")
    return clean.redact(_joined(heading, provenance, rest))


def with_choices(text: str, choices: Iterable[Choice]) -> str:
    """With these added under To confirm. They are yet to be numbered."""
    lines = []
    for choice in choices:
        lines.append(f"- {LAYOUT.line(choice.text)}")
        lines += [f"  - Alternative: {LAYOUT.line(choice.alternative)}"] * bool(choice.alternative)
    if not lines:
        return text
    body = _with_items(section_body(parse(text), "to confirm"), lines)
    if FOLLOW_THE_CHOICES not in body and "- Alternative" in body:
        body = _joined(FOLLOW_THE_CHOICES, body)
    return _with_section(text, "To confirm", body, above=("Decided", "Steps"))


def without_choices(text: str, is_settled: Callable[[Choice], bool]) -> str:
    was = section_body(parse(text), "to confirm")
    body = _replaced(was, [(place, "") for place, it in choice_items(was) if is_settled(it)])
    if body == was:
        return text
    return _with_section(text, "To confirm", "" if body.strip() == FOLLOW_THE_CHOICES else body)


def with_numbers(text: str, numbers: Sequence[int]) -> str:
    """The choices are bullets with a label, since Markdown renumbers an ordered list."""
    was = section_body(parse(text), "to confirm")
    places = zip((place for place, _ in choice_items(was)), numbers, strict=True)
    body = _replaced(was, [(place, _labelled(was[place], number)) for place, number in places])
    return text if body == was else _with_section(text, "To confirm", body)


def with_decisions(text: str, kept: Mapping[str, str], added: Iterable[str]) -> str:
    """Of the entries under Decided, only those in `kept` stay, in the words that it gives."""
    was = section_body(parse(text), "decided")
    items = [(place, item) for place, _, item in list_items(was)] or [(slice(0, len(was)), was)]
    changes = [
        (place, f"- {LAYOUT.item(kept[item])}" if item in kept else "")
        for place, item in items
        if kept.get(item) != item
    ]
    body = _with_items(_replaced(was, changes), [f"- {LAYOUT.line(each)}" for each in added])
    return text if body == was else _with_section(text, "Decided", body, above=("Steps",))


def _labelled(item: str, number: int) -> str:
    words = ITEM_MARK.sub("", item, count=1).lstrip(" ")
    own = CHOICE_LABEL.match(words)
    tick, words = (own[1], words[own.end() :]) if own else ("", words)
    words = ALTERNATIVE_MARK.sub(
        lambda mark: re.sub(r"(?i)(?<=alternative)(\s+\d+B)?", f" {number}B", mark[0]), words, 1
    )
    return f"- {tick}**{number}A** {words}"


def _replaced(body: str, changes: Sequence[tuple[slice, str]]) -> str:
    """An item that is replaced by nothing takes its line with it."""
    for place, new in reversed(changes):
        rest = body[place.stop :]
        body = body[: place.start] + (new + rest if new else rest.removeprefix("\n"))
    return body.strip("\n")


def _with_items(body: str, lines: Sequence[str]) -> str:
    ends_in_list = re.match(r"\d+[.)] | *[-*+] ", body.rpartition("\n")[2])
    return (body + ("\n" if ends_in_list else "\n\n") + "\n".join(lines)).strip("\n")


def _with_section(text: str, title: str, body: str, above: Sequence[str] = ()) -> str:
    """Sets a section's body. An empty one removes the section; a new one goes `above` or last."""
    below = next(filter(None, (_span(text, each) for each in above)), [len(text)])
    start, end = _span(text, title) or [below[0]] * 2
    return _joined(text[:start], _joined(f"## {title}", body) if body.strip() else "", text[end:])


def _span(text: str, title: str) -> tuple[int, int] | None:
    """Where the section that the parser has found stands in the text."""
    for each in parse(text).sections:
        if each.title.casefold() == title.casefold():
            whole = rf"(?m)^.*{re.escape(each.title)}[ #]*(?:\n[-=]+)?$\n*{re.escape(each.body)}"
            *_, found = None, *re.finditer(whole, text)
            return found.span() if found else None
    return None


def _with_heading_first(text: str) -> str:
    """Lines 1 to 3 are the heading and the provenance, so a note above them moves below."""
    title = parse(text).title
    found = re.search(rf"(?m)^# {re.escape(title)}$", text)
    if not found:
        return _joined(f"# {UNTITLED}", text)
    return _joined(found[0], text[: found.start()], text[found.end() :])


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _cited(plan: Plan, check: Check, created: set[str], clean: Filter, file: FileChange) -> str:
    path, shown, mark = file.path, clean.code(file.path), MARKS[file.action]
    for problem in check.problems:
        if (problem.path, problem.symbol) == (path, file.symbol):
            symbol = f" {clean.code(problem.symbol or '')}" if "symbol" in problem.reason else ""
            return f"{shown} (**could not be verified**: it {problem.reason}{symbol}){mark}"
    found = next((it for it in check.verified if (it.path, it.symbol) == (path, file.symbol)), None)
    if found is None or path in created:
        return shown + mark
    if not plan.origin.repo_url:
        return (clean.code(f"{path}:{found.line}") if found.line else shown) + mark
    # GitHub shows Markdown rendered, where a line number leads nowhere.
    plain = "?plain=1" if path.endswith((".md", ".markdown", ".rst")) else ""
    anchor = f"{plain}#L{found.line}" if found.line else ""
    kind = "blob" if found.blob else "tree"
    url = f"{plan.origin.repo_url}/{kind}/{plan.work.commit}/{quote(path)}{anchor}"
    return f"[{shown}]({url}){mark}"
