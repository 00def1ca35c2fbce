"""Prompts, comments and the plan file are templates, so that each can be read whole."""

from datetime import UTC, datetime
from functools import cache
from typing import Any


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith(tuple(".!?…。\uff01\uff1f")) else f"{text}."


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M UTC on %-d %B}"


@cache
def _environment() -> Any:
    # Imported here because the views use `counted`, and should start fast.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("ploomy", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"counted": counted, "utc": _utc}
    return environment


def render(template: str, /, **values: Any) -> str:
    """`template` is a path inside the ploomy package."""
    return str(_environment().get_template(template).render(**values)).strip() + "\n"
