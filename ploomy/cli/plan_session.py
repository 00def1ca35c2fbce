"""The commands that run agents, from the terminal's side: each is one session at the keyboard."""

import asyncio
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import typer

from ploomy.checkouts.base import base_of
from ploomy.checkouts.local import LocalCheckout, at_ref, local_checkout
from ploomy.cli.chosen import Chosen
from ploomy.cli.keyboard import Keyboard
from ploomy.cli.views.text import listed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.answers import Comparison, Explanation
from ploomy.model.jobs import Checkup, Job, Request
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.results import ActedOn
from ploomy.model.thread import Source, Thread
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.pipeline.signals import cancel_on_signals
from ploomy.rules.checking import checkup
from ploomy.settings import Settings
from ploomy.store.reader import issue_named
from ploomy.store.store import Store
from ploomy.templating import counted
from ploomy.terminal.channel import USER, TerminalChannel, copy_of, terminal_key
from ploomy.terminal.jobs import JobAnswer, PlanText, run_job
from ploomy.terminal.place import Place, checkout_with, place_in, work_in
from ploomy.terminal.session import RESUME, TerminalSession, revision_request
from ploomy.text.review import in_brief, review_data

T = TypeVar("T")


@dataclass(frozen=True)
class Made:
    key: str
    markdown: str
    data: dict[str, Any]
    copy: Path


def make_plan(
    settings: Settings, request: str, ref: str | None, *, yes: bool, stdin_is_used: bool
) -> Made:
    async def make(keyboard: Keyboard) -> Made:
        checkout = await local_checkout(Path.cwd(), settings.environment)
        place = await place_in(settings, checkout, ref)
        issue = await _issue(settings, request, place, keyboard)
        _say_what_is_seen(place, keyboard)
        key = terminal_key(place, issue.url if issue else request)
        async with _session(settings, key, place, keyboard) as session:
            return _made(settings, await session.plan(issue or request), session, keyboard)

    return _at_keyboard(settings, make, yes=yes, stdin_is_used=stdin_is_used)


def revise_plan(chosen: Chosen, what: str, *, yes: bool) -> Made:
    settings = chosen.settings

    async def revise(keyboard: Keyboard) -> Made:
        if str(folder := _folder(chosen)) == chosen.card.folder:
            checkout = await local_checkout(folder, settings.environment)
        else:  # it may be of another repository
            checkout = await checkout_with(settings, folder, chosen.delivery)
        place = await place_in(settings, checkout, chosen.plan.origin.ref)
        _say_what_is_seen(place, keyboard)
        async with _session(settings, chosen.plan.key, place, keyboard) as session:
            plan = await session.revise(what)
            for change in plan.work.changes:
                keyboard.tell(f"Changed: {session.runs.clean.redact(change)}")
            return _made(settings, plan, session, keyboard)

    return _at_keyboard(settings, revise, yes=yes)


def queue_revision(chosen: Chosen, what: str) -> None:
    words = revision_request(chosen.plan.work.order.by, what)
    with closing(Store(chosen.settings.db_path, Clock())) as store:
        store.request("revise", chosen.plan.key, words)


def ask_about(chosen: Chosen, question: str) -> str:
    settings, text = chosen.settings, chosen.text()

    async def ask(keyboard: Keyboard) -> str:
        try:
            checkout = await checkout_with(settings, _folder(chosen), chosen.delivery)
            place = await place_in(settings, checkout, "HEAD")
        except PloomyError:
            if not (chosen.card.number and chosen.delivery.commit):
                raise
            from ploomy.terminal.issue import remote_of

            source = Source(branch=None, commit=chosen.delivery.commit, config=RepoConfig())
            place = Place(chosen.card.repo, None, source, partial(remote_of, settings, chosen.plan))
        assert chosen.delivery.commit  # or no place could have been found
        place = replace(place, source=place.source.but(commit=chosen.delivery.commit))
        job = Job(kind="explaining", request=Request(key="0-ask", by=USER, text=question))
        answer = await _run_job(chosen, text, place, job, keyboard)
        return Explanation.model_validate(answer.fields).answer

    return _at_keyboard(settings, ask)


def check_work(chosen: Chosen, base: str | None = None) -> Checkup:
    settings, delivery = chosen.settings, chosen.delivery
    text = delivery.approval.text if delivery.approval else chosen.text()

    async def check(keyboard: Keyboard) -> Checkup:
        checkout = await local_checkout(Path.cwd(), settings.environment)
        if not await _is_its_repository(chosen, checkout):
            cause = f"{checkout.root} is not a checkout of {chosen.card.repo}."
            raise PloomyError(cause, "Run this where the work is, after `git fetch`.")
        # A plan that was made on the work's own branch does not say where the work will go.
        is_own = not chosen.card.number and delivery.branch == checkout.branch
        branch, planned_at = (
            None if is_own else delivery.branch,
            delivery.beneath or delivery.commit,
        )
        start = await base_of(checkout, base, branch, planned_at, settings.environment)
        async with work_in(settings, checkout, start, text) as (place, change):

            def result(answer: JobAnswer) -> Checkup:
                verdicts = Comparison.model_validate(answer.fields)
                return checkup(verdicts, text, change, delivery.version, answer.by)

            # A later version may have been written with part of the work in sight.
            is_first = delivery.version == 1 and checkout.commit == delivery.commit
            if is_first and not (change.diff or change.cut or change.unread):
                return checkup(Comparison(step_verdicts=()), text, change, delivery.version, None)
            job = Job(kind="checking", change=change)
            answer = await _run_job(
                chosen, text, place, job, keyboard, lambda known: result(known).is_conclusive
            )
        chosen.record(ActedOn(delivery.version))
        return result(answer)

    return _at_keyboard(settings, check)


async def _is_its_repository(chosen: Chosen, checkout: LocalCheckout) -> bool:
    """Otherwise unrelated code would be sent and paid for. A fork has the same name."""
    name, commit = (checkout.origin or "").rpartition("/")[2], chosen.delivery.commit
    return (
        str(checkout.root) == chosen.card.folder
        or name.casefold() == chosen.card.repo.rpartition("/")[2].casefold()
        or not commit
        or bool(
            await at_ref(checkout, chosen.delivery.beneath or commit, chosen.settings.environment)
        )
    )


async def _run_job(
    chosen: Chosen,
    text: str,
    code: Place,
    job: Job,
    keyboard: Keyboard,
    is_reusable: Callable[[JobAnswer], bool] = bool,
) -> JobAnswer:
    settings, plan, delivery = chosen.settings, chosen.plan, chosen.delivery
    about = PlanText(plan.key, plan.origin, delivery.version, text, delivery.request)
    async with _store(settings) as store:
        # The daemon keeps its own count for a plan on GitHub, and the conversation is there too.
        if not plan.origin.number:
            about = replace(about, spent=plan.work.spent, forgiven=plan.work.tries.forgiven)
            channel = TerminalChannel(settings, store.clock, plan.key, code, keyboard)
            if channel.is_begun:
                about = replace(about, background=partial(channel.background, plan))
        return await run_job(settings, store, keyboard, about, code, job, is_reusable)


def _at_keyboard(
    settings: Settings,
    work: Callable[[Keyboard], Awaitable[T]],
    *,
    yes: bool = False,
    stdin_is_used: bool = False,
) -> T:
    async def run(keyboard: Keyboard) -> T:
        cancel_on_signals()
        return await work(keyboard)

    with closing(Keyboard(_answers(stdin_is_used=stdin_is_used), yes=yes)) as keyboard:
        for warning in settings.warnings:
            keyboard.tell(warning)
        try:
            return asyncio.run(run(keyboard))
        except asyncio.CancelledError:
            keyboard.tell(f"\nStopped. {RESUME}")
            raise typer.Exit(130) from None


@asynccontextmanager
async def _session(
    settings: Settings, key: str, place: Place, keyboard: Keyboard
) -> AsyncIterator[TerminalSession]:
    async with _store(settings) as store:
        channel = TerminalChannel(settings, store.clock, key, place, keyboard)
        yield TerminalSession(settings, store, channel, keyboard)


@asynccontextmanager
async def _store(settings: Settings) -> AsyncIterator[Store]:
    with closing(Store(settings.db_path, Clock())) as store:
        async with feeding_plancia(settings, store):
            yield store


async def _issue(
    settings: Settings, request: str, place: Place, keyboard: Keyboard
) -> Thread | None:
    if re.fullmatch(r"\S+/pull/[0-9]+\S*", request):
        raise PloomyError(f"{request} is a pull request.", "Name an issue.")
    if number := re.fullmatch(r"#?([0-9]+)", request):
        whole = f"{place.name if '/' in place.name else 'owner/repo'}#{number[1]}"
        raise PloomyError(f"{request} names no repository.", f"Run `ploomy plan {whole}`.")
    if not (named := issue_named(request)):
        return None
    from ploomy.terminal.issue import read_issue

    issue = await read_issue(settings, *named)
    keyboard.tell(f"Planning {issue.url}: {issue.title}\nNothing is posted there.")
    if "/" in place.name and place.name.casefold() != issue.repo.casefold():
        keyboard.tell(f"The code is this checkout's, whose origin is {place.name}.")
    return issue


def _say_what_is_seen(place: Place, keyboard: Keyboard) -> None:
    if place.source.beneath:
        keyboard.tell("The plan sees your uncommitted changes. With `--ref HEAD` it would not.")
    if place.unread:
        keyboard.tell(f"Not committed, and not read: {listed(place.unread)}.")


def _folder(chosen: Chosen) -> Path:
    """The plan's own checkout or, once that is moved or removed, this one."""
    own = chosen.card.folder
    return Path(own) if own and Path(own).is_dir() else Path.cwd()


def _made(settings: Settings, plan: Plan, session: TerminalSession, keyboard: Keyboard) -> Made:
    work = plan.work
    assert work.final and work.final.check and work.review and plan.delivery
    review = plan.delivery.reviews[-1]
    keyboard.tell(in_brief(review))
    runs = counted(work.spent.runs, "agent run")
    keyboard.tell(f"Done: {runs}, ${work.spent.cost:.2f} as Claude reports it.")
    data = {
        **work.final.draft.model_dump(mode="json"),
        "commit": work.beneath or work.commit,
        **review_data(review),
        "citations": work.final.check.model_dump(mode="json"),
        "spent": work.spent.model_dump(mode="json"),
        "markdown": plan.delivery.text,
    }
    copy = settings.plans_dir / copy_of(plan.key)
    return Made(plan.key, plan.delivery.text, session.runs.clean.redact_all(data), copy)


def _answers(*, stdin_is_used: bool) -> BinaryIO | None:
    """Unbuffered, since a thread that still waits on a buffered file would stall our exit."""
    try:
        source = "/dev/tty" if stdin_is_used else sys.stdin.fileno()
        return open(source, "rb", buffering=0, closefd=stdin_is_used)
    except OSError:
        return None
