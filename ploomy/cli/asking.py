"""Talking with the person at the terminal during set-up."""

import os
import select
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from ploomy.cli.views.text import one_line, plain

if TYPE_CHECKING:
    from ploomy.service.checks import Check

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def say(text: str = "") -> None:
    typer.echo(plain(text))


def say_checks(checks: Iterable["Check"]) -> None:
    for check in checks:
        status = typer.style(f"{check.status:<4}", fg=_COLOURS[check.status])
        typer.echo(f"{status}  {check.name:<12}  {one_line(f'{check.detail} {check.remedy}')}")


def has_terminal() -> bool:
    return os.isatty(0)


def read_line(timeout: float | None = None) -> str | None:
    """None if no line came in time. Raises EOFError if none ever will."""
    if not select.select([0], [], [], timeout)[0]:
        return None
    # Unbuffered, or `select` would not see a line that Python has already read.
    with os.fdopen(0, "rb", buffering=0, closefd=False) as stdin:
        if not (line := stdin.readline()):
            raise EOFError
    return line.decode(errors="replace").strip()


def ask(question: str) -> str | None:
    """None where nobody is there to answer."""
    typer.echo(f"{plain(question)} ", nl=False)
    try:
        answer = read_line()
    except EOFError:
        answer = None
    if answer is None or not (has_terminal() and sys.stdout.isatty()):
        say()
    return answer


def confirm(question: str, *, default: bool) -> bool:
    """With nobody there, the answer is no."""
    while (answer := ask(f"{question} [{'Y/n' if default else 'y/N'}]")) is not None:
        if answer.lower() in ("", "y", "yes", "n", "no"):
            return answer[0] in "yY" if answer else default
    return False
