"""Lines fitted to the terminal and written to it. Every line is made safe here.

Rich measures and colours the text. Its tables take seconds over thousands of rows.
"""

import json
import os
import re
import select
import shutil
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.style import Style

from ploomy.cli.views.text import one_line, plain

WIDEST = 110
# A `command` stays on one line, so that it can be copied.
_WORD = re.compile(r"(?:`[^`]{1,60}`|\S)+")


class Line(NamedTuple):
    text: str = ""
    style: str = ""


def width() -> int:
    return min(shutil.get_terminal_size().columns, WIDEST)


def height() -> int:
    return shutil.get_terminal_size().lines


def fitted(text: str, cells: int) -> str:
    """Padded or cut to exactly this width."""
    text = one_line(text)
    if cell_len(text) <= cells:
        return set_cell_size(text, cells)
    return set_cell_size(text, cells - 1) + "…"


def wrapped(text: str, columns: int, lead: str = "", style: str = "") -> Iterator[Line]:
    """Lines that hang under the end of `lead`."""
    room, line = max(columns - len(lead), 10), ""
    for word in _words(text, room):
        if line and cell_len(line) + 1 + cell_len(word) > room:
            yield Line(lead + line, style)
            lead, line = " " * len(lead), word
        else:
            line = f"{line} {word}" if line else word
    if line:
        yield Line(lead + line, style)


def _words(text: str, room: int) -> Iterator[str]:
    """A URL, a path or a command stays whole. A script written without spaces is broken."""
    for word in _WORD.findall(one_line(text)):
        yield from [word] if word.isascii() else chop_cells(word, room)


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def print_lines(lines: Iterable[Line]) -> None:
    coloured = is_terminal() and not os.environ.get("NO_COLOR")
    _write(
        Style.parse(style).render(plain(text)) if coloured and style else plain(text)
        for text, style in lines
    )


def print_json(*values: object) -> None:
    """One value a line. Escaped to ASCII, the text is exact and yet harmless to a terminal."""
    _write(json.dumps(value) for value in values)


def wait(seconds: float) -> None:
    """Sleep, but end the command as soon as the pipe it writes to is closed."""
    output = sys.stdout.fileno()
    if not stat.S_ISFIFO(os.fstat(output).st_mode):
        time.sleep(seconds)
        return
    pipe = select.poll()
    pipe.register(output, select.POLLHUP)
    if pipe.poll(seconds * 1000):
        sys.exit(0)


def _write(lines: Iterable[str]) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
