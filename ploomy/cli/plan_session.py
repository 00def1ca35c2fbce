"""Runs the pipeline for `ploomy plan`, and shapes its result."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import typer

from ploomy.checkouts.local import LocalCheckout, local_checkout
from ploomy.checkouts.preferences import preferences_of
from ploomy.cli.keyboard import Keyboard
from ploomy.clock import Clock
from ploomy.model.plan import Plan
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.pipeline.signals import cancel_on_signals
from ploomy.settings import Settings
from ploomy.store.reader import Reader
from ploomy.store.store import Store
from ploomy.terminal.channel import TerminalChannel, terminal_key
from ploomy.terminal.session import RESUME, TerminalSession
from ploomy.text.filter import Filter


@dataclass(frozen=True)
class Made:
    markdown: str
    data: dict[str, Any]
    copy: Path


Order = Callable[[TerminalSession], Awaitable[Plan]]


def make_plan(settings: Settings, request: str, *, yes: bool, stdin_is_used: bool) -> Made:
    def key(checkout: LocalCheckout) -> str:
        return terminal_key(checkout, request)

    return _session(settings, key, lambda it: it.plan(request), yes, stdin_is_used)


def revise_plan(settings: Settings, what: str, *, yes: bool) -> Made:
    def key(checkout: LocalCheckout) -> str:
        return Reader(settings.db_path).latest_in(checkout.root).key

    return _session(settings, key, lambda it: it.revise(what), yes, stdin_is_used=False)


def _session(
    settings: Settings,
    key: Callable[[LocalCheckout], str],
    order: Order,
    yes: bool,
    stdin_is_used: bool,
) -> Made:
    with closing(Keyboard(_answers(stdin_is_used=stdin_is_used), yes=yes)) as keyboard:
        for warning in settings.warnings:
            keyboard.tell(warning)
        try:
            return asyncio.run(_make(settings, key, order, keyboard))
        except asyncio.CancelledError:
            keyboard.tell(f"\nStopped. {RESUME}")
            raise typer.Exit(130) from None


async def _make(
    settings: Settings, key: Callable[[LocalCheckout], str], order: Order, keyboard: Keyboard
) -> Made:
    cancel_on_signals()
    checkout = await local_checkout(Path.cwd(), settings.environment)
    config = await preferences_of(checkout, settings.environment)
    if checkout.has_changes:
        keyboard.tell(
            f"There are uncommitted changes. The plan sees only HEAD, {checkout.commit[:7]}."
        )
    clock = Clock()
    channel = TerminalChannel(settings, clock, key(checkout), checkout, config, keyboard)
    with closing(Store(settings.db_path, clock)) as store:
        async with feeding_plancia(settings, store):
            session = TerminalSession(settings, store, channel, keyboard)
            plan = await order(session)
    assert plan.delivery and plan.delivery.draft
    spent = plan.work.spent
    keyboard.tell(f"Done: {spent.runs} agent runs, ${spent.cost:.2f} as Claude reports it.")
    if any(plan.delivery.draft.alternatives):
        keyboard.tell("To take an alternative under To confirm, name it: `ploomy revise 1B`.")
    return Made(plan.delivery.text, _redacted(_structured(plan), session.runs.clean), channel.copy)


def _answers(*, stdin_is_used: bool) -> BinaryIO | None:
    """Unbuffered, since a thread that still waits on a buffered file would stall our exit."""
    try:
        source = "/dev/tty" if stdin_is_used else sys.stdin.fileno()
        return open(source, "rb", buffering=0, closefd=stdin_is_used)
    except OSError:
        return None


def _structured(plan: Plan) -> dict[str, Any]:
    work = plan.work
    assert work.final and work.final.check and work.review and plan.delivery
    return {
        **work.final.draft.model_dump(mode="json"),
        "commit": work.commit,
        "reviewer": work.review.by,
        "findings": [finding.model_dump() for finding in work.review.findings],
        "triage": [verdict.model_dump() for verdict in work.review.verdicts.values()],
        "citations": work.final.check.model_dump(mode="json"),
        "spent": work.spent.model_dump(mode="json"),
        "markdown": plan.delivery.text,
    }


def _redacted(value: Any, clean: Filter) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, clean) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, clean) for each in value]
    return clean.redact(value) if isinstance(value, str) else value
