"""A planner's first draft, laid out as the text that all later changes are made to."""

import re
from itertools import pairwise

from ploomy.model.answers import Draft, FileChange
from ploomy.templating import render
from ploomy.text.filter import Filter
from ploomy.text.markdown import Span, blocks, replace_spans
from ploomy.text.plan_file import UNTITLED, parse
from ploomy.text.step_files import as_written

# Keeps each part of a draft in its place. The filter that knows the secrets runs on publishing.
LAYOUT = Filter(frozenset(), "", ()).for_file("", None)
FOLLOW_THE_CHOICES = "Whoever carries this out: follow these choices, not their alternatives."

_OLD_TITLE_PREFIX = re.compile(r"\A(?:\W*+Plan\W?:)+")
_MAX_TITLE_CHARS = 200
_DEEPEST_OWN_HEADING = 3


def from_draft(draft: Draft) -> str:
    files = {file.path: file for file in reversed(draft.files)}

    def cite(path: str) -> str:
        return as_written(files.get(path) or FileChange(path=path, action="modify"))

    text = render(
        "text/plan.md.j2",
        draft=draft,
        title=_title(draft.title),
        cite=cite,
        below_steps=_below_steps,
        follow_the_choices=FOLLOW_THE_CHOICES,
        clean=LAYOUT,
    )
    return parse(text).text


def _title(title: str) -> str:
    """It never starts with "Plan:", by which the files of earlier releases are known."""
    shown = _OLD_TITLE_PREFIX.sub("", LAYOUT.line(title))
    return LAYOUT.line(shown, _MAX_TITLE_CHARS) or UNTITLED


def _below_steps(markdown: str) -> str:
    """A model's own headings go below the plan's, so that none is taken for a section or a step."""
    changes = []
    for (start, end, token), inner in pairwise(blocks(markdown, html=False)):
        if token.type == "heading_open" and int(token.tag[1]) <= _DEEPEST_OWN_HEADING:
            words, line = inner.token.content, markdown[start:end].partition("\n")[0]
            opener = token.markup if token.markup[0] == "#" else words.partition("\n")[0].strip()
            margin = line[: max(line.find(opener), 0)]
            changes.append((Span(start, end, "block"), f"{margin}#### {' '.join(words.split())}"))
    return replace_spans(markdown, changes)
