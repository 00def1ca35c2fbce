"""`retry`, `cancel`, `pause` and `resume`. They leave a request, which the daemon carries out."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import typer

from ploomy.cli.common import EnvFile, Ref, settings_for
from ploomy.errors import PloomyError
from ploomy.model.states import UNDER_WAY, State

if TYPE_CHECKING:
    from ploomy.settings import Settings
    from ploomy.store.store import Store


def retry(context: typer.Context, ref: Ref, env_file: EnvFile = None) -> None:
    """Go on with a plan that failed, was paused or was cancelled."""
    from ploomy.rules.lifecycle import can_retry
    from ploomy.store.reader import Reader

    settings = settings_for(context, env_file)
    card = Reader(settings.db_path).find(ref)
    if card.number is None:
        raise PloomyError("That plan was made in a terminal.", "Run the same `ploomy plan` again.")
    if card.state is State.HELD and card.hold:
        raise PloomyError(f"{card.name} is held. {card.hold.cause}", card.hold.remedy)
    if card.closed:
        raise PloomyError(f"{card.name} is closed.", "Reopen it, then comment `/ploomy plan`.")
    with _store(settings) as store:
        if not ((plan := store.plan(card.key)) and can_retry(plan)):
            raise PloomyError(f"{card.name} has not failed or paused.", _look(card.ref))
        store.request("retry", card.key)
    _confirm(settings, f"{card.name} will be tried again")


def cancel(context: typer.Context, ref: Ref, env_file: EnvFile = None) -> None:
    """Stop work on a plan."""
    from ploomy.store.reader import Reader

    settings = settings_for(context, env_file)
    card = Reader(settings.db_path).find(ref)
    if card.state not in UNDER_WAY and not card.waits_for_answer:
        raise PloomyError(f"No plan is under way for {card.name}.", _look(card.ref))
    with _store(settings) as store:
        if card.number is not None:
            store.request("cancel", card.key)
            return _confirm(settings, f"{card.name} will be cancelled")
        from ploomy.model.results import Cancel
        from ploomy.terminal.claims import cancel_abandoned
        from ploomy.terminal.session import terminal_driver

        driver = terminal_driver(settings, store, settings.work_dir, None)
        cancel_abandoned(settings, driver)
        if (plan := store.plan(card.key)) and plan.waits_for_answer:
            driver.record(card.key, Cancel("you left its questions unanswered"))
        if (plan := store.plan(card.key)) and plan.state in UNDER_WAY:
            raise PloomyError("That plan is being made in a terminal.", "Press Ctrl-C there.")
    return typer.echo(f"{card.ref} is cancelled.")


def pause(context: typer.Context, env_file: EnvFile = None) -> None:
    """Start no more agent runs, when you need your quota yourself."""
    from ploomy.clock import Clock
    from ploomy.model.pauses import paused_by_user

    with _store(settings_for(context, env_file)) as store:
        if "user" not in store.pauses():
            store.set_pause("user", paused_by_user(Clock().now()))
    typer.echo("Paused. Runs under way will finish; no others start until `ploomy resume`.")


def resume(context: typer.Context, env_file: EnvFile = None) -> None:
    """Start agent runs again after `ploomy pause`."""
    settings = settings_for(context, env_file)
    with _store(settings) as store:
        if "user" not in store.pauses():
            return typer.echo("Ploomy was not paused.")
        store.set_pause("user", None)
        store.request("resume")
    return _confirm(settings, "Resumed. Waiting plans will go on")


@contextmanager
def _store(settings: "Settings") -> Iterator["Store"]:
    from ploomy.clock import Clock
    from ploomy.store.store import Store

    with closing(Store(settings.db_path, Clock())) as store:
        yield store


def when_carried_out(settings: "Settings", promise: str) -> str:
    from ploomy.store.lock import daemon_is_running

    running = daemon_is_running(settings.db_path)
    return f"{promise}." if running else f"{promise} when the daemon next runs."


def _confirm(settings: "Settings", promise: str) -> None:
    typer.echo(when_carried_out(settings, promise))


def _look(ref: str) -> str:
    return f"See `ploomy show {ref}`."
