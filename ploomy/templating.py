"""Prompts, comments and the plan file are templates, so that each can be read whole."""

from datetime import UTC, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M UTC on %-d %B}"


_environment = Environment(
    loader=PackageLoader("ploomy", "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {"counted": counted, "duration": _duration, "utc": _utc}


def render(template: str, /, **values: Any) -> str:
    """`template` is a path inside the ploomy package."""
    return _environment.get_template(template).render(**values).strip() + "\n"
