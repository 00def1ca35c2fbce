"""A plan of three steps, and the ways in which people type in it and editors save it."""

import re

from tests.support.phases import DRAFT

_MORE = [
    {"title": title, "detail": "Do so.", "paths": ["README.md"], "check": ""}
    for title in ("Document it", "Test it")
]
THREE_STEPS = DRAFT | {"steps": [*DRAFT["steps"], *_MORE]}


def _headed(form):
    return lambda text: re.sub(r"(?m)^### (\d)\. ", form, text)


def _with(old, new):
    return lambda text: text.replace(old, new)


TYPED = {
    "a note": lambda text: text + "\nMine.\n",
    "a section": _with("## Steps", "## Rollout\n\n<b>Slowly</b>, *.py first.\n\n## Steps"),
    "a reference link": lambda text: text + "\nSee [the RFC][1].\n\n[1]: https://example.com\n",
    "a hidden comment": _with("## Why", "<!-- ask Ada -->\n\n## Why"),
    "a remark on a file": _with("#L4)", "#L4) (only the signature)"),
    "all ones": _headed("### 1. "),
    "Step n": _headed(r"### Step \1: "),
    "brackets": _headed(r"### \1) "),
    "larger headings": _headed(r"## \1. "),
    "smaller headings": _headed(r"#### \1. "),
    "no numbers": _headed("### "),
    "a tick": _with("### 1. ", "### ✅ 1. "),
    "an escaped dot": _with("### 2. ", "### 2\\. "),
    "a step between": _with("### 2. ", "### 1.5 Migrate\n\nCarefully.\n\n### 2. "),
    "a wrapped line": _with("always says", "always\nsays"),
}
SAVED = {
    "CRLF": _with("\n", "\r\n"),
    "a BOM": lambda text: "\ufeff" + text,
    "trailing spaces": _with("\n", "  \n"),
    "a no-break space": _with("### 2. ", "### 2.\xa0"),
    "a wrapped provenance": _with("Written against", "Written\nagainst"),
}
