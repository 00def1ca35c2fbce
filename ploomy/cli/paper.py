"""Markdown for a person at a terminal, and as it is for a pipe."""

import os
import shutil
import sys

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

from ploomy.cli.foreground import run_in_foreground
from ploomy.cli.views import screen
from ploomy.cli.views.text import plain


class _WholeTable(TableElement):
    """Rich would cut a long name in a narrow cell."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_lines = True
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}

    def __init__(self, text: str, *, hyperlinks: bool) -> None:
        super().__init__("", "ansi_dark", hyperlinks=hyperlinks)
        # Rich drops whatever looks like HTML, such as the end of `Vec<T>`.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
        self.parsed = parser.parse(text)


def show_answer(answer: str) -> None:
    """A model's own words, which no filter has seen, so a link shows where it leads."""
    show(f"{plain(answer).strip()}\n", hyperlinks=False)


def show(text: str, *, paged: bool = False, as_diff: bool = False, hyperlinks: bool = True) -> None:
    if not screen.is_terminal():
        sys.stdout.buffer.write(text.encode(errors="replace"))
        return
    console = Console(width=screen.width(), theme=Theme({"markdown.code": "cyan"}))
    rendered = console.render(
        Syntax(plain(text), "diff", theme="ansi_dark", word_wrap=True)
        if as_diff
        else _Markdown(plain(text), hyperlinks=hyperlinks)
    )
    with console.capture() as capture:
        # An entity such as `&#x202e;` has only now become a character.
        console.print(Segments(Segment(plain(each.text), each.style) for each in rendered))
    page = "\n".join(line.rstrip() for line in capture.get().splitlines()) + "\n"
    pager = os.environ.get("PAGER") or shutil.which("less")
    if not (paged and pager and _paged(page, pager)):
        sys.stdout.write(page)


def _paged(page: str, pager: str) -> bool:
    environment = {**os.environ, "LESS": f"{os.environ.get('LESS', '-FX')} -R"}
    return run_in_foreground(pager, page.encode(), environment) not in (126, 127)
