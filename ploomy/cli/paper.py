"""Markdown for a person at a terminal, and as it is for a pipe."""

import os
import shutil
import signal
import subprocess
import sys

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

from ploomy.cli.views import screen
from ploomy.cli.views.text import plain
from ploomy.text.document import unfolded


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


def show(text: str, *, paged: bool = False, as_diff: bool = False) -> None:
    if not screen.is_terminal():
        sys.stdout.buffer.write(text.encode(errors="replace"))
        return
    console = Console(width=screen.width(), theme=Theme({"markdown.code": "cyan"}))
    with console.capture() as capture:
        console.print(
            Syntax(plain(text), "diff", theme="ansi_dark", word_wrap=True)
            if as_diff
            else _Markdown(plain(unfolded(text)), "ansi_dark")
        )
    page = "\n".join(line.rstrip() for line in capture.get().splitlines()) + "\n"
    pager = os.environ.get("PAGER") or shutil.which("less")
    if not (paged and pager and _paged(page, pager)):
        sys.stdout.write(page)


def _paged(page: str, pager: str) -> bool:
    environment = {**os.environ, "LESS": f"{os.environ.get('LESS', '-FX')} -R"}
    # Ctrl-C is the pager's own key.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        ended = subprocess.run(pager, shell=True, input=page.encode(), env=environment, check=False)
    finally:
        signal.signal(signal.SIGINT, before)
    return ended.returncode not in (126, 127)
