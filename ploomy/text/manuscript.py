"""A plan's text while it is being written: its file, less what Ploomy adds to each version.

Ploomy adds the provenance line, the citations' links, and the notes on what could not be verified.
`from_file` takes those out and `to_file` puts in new ones. All else passes through unchanged.
"""

import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import quote

from ploomy.model.answers import Draft, FileChange
from ploomy.model.citations import IN_SUBMODULE, MISSING, OUTSIDE, Check
from ploomy.model.plan import Plan
from ploomy.model.work import Written
from ploomy.templating import render
from ploomy.text.contents import contents, section_body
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


def with_choices(text: str, choices: Iterable[tuple[str, str]]) -> str:
    """With these added under To confirm, each with its alternative or ""."""
    first, lines = len(contents(text).assumptions) + 1, []
    for number, (choice, other) in enumerate(choices, start=first):
        lines.append(f"{number}. {LAYOUT.line(choice)}")
        lines += [f"   - Alternative {number}B: {LAYOUT.line(other)}"] * bool(other)
    if not lines:
        return text
    was = section_body(parse(text), "to confirm")
    ends_in_list = re.match(r"\d+[.)] | +[-*+] ", was.rpartition("\n")[2])
    body = was + ("\n" if ends_in_list else "\n\n") + "\n".join(lines)
    if FOLLOW_THE_CHOICES not in body and "- Alternative " in body:
        body = _joined(FOLLOW_THE_CHOICES, body)
    return _with_section(text, "To confirm", body, above="Steps")


def with_decisions_to_confirm(text: str) -> str:
    guesses = [(each, "") for each in contents(text).decisions]
    return with_choices(_with_section(text, "Decided", ""), guesses) if guesses else text


def _with_section(text: str, title: str, body: str, above: str = "") -> str:
    """Sets a section's body. An empty one removes the section; a new one goes `above` or last."""
    start, end = _span(text, title) or [(_span(text, above) or [len(text)])[0]] * 2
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
