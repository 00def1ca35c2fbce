"""The code that a terminal's agents read: the checkout that the user is in, or GitHub's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from ploomy.checkouts import Remote
from ploomy.checkouts.local import LocalCheckout, at_ref, local_checkout
from ploomy.checkouts.preferences import preferences_of
from ploomy.checkouts.snapshots import Snapshots
from ploomy.errors import PloomyError
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Change
from ploomy.model.thread import Source
from ploomy.rules.checking import MAX_DIFF_CHARS, fitted
from ploomy.settings import Settings
from ploomy.text.clipping import named
from ploomy.text.plan_file import parse


@dataclass(frozen=True)
class Place:
    name: str
    folder: Path | None
    source: Source
    remote: Callable[[], Awaitable[Remote]]
    ref: str | None = None
    unread: tuple[str, ...] = ()  # untracked files, and changed ones that git would filter

    @property
    def absent(self) -> tuple[str, ...]:
        sentence = f"Not committed, and not read: {', '.join(named(self.unread))}."
        return (sentence,) if self.unread else ()


async def place_in(settings: Settings, checkout: LocalCheckout, ref: str | None = None) -> Place:
    if ref is not None:
        if not (there := await at_ref(checkout, ref, settings.environment)):
            cause = f"{ref!r} is no commit or branch of {checkout.root}."
            raise PloomyError(cause, "See `git branch -a`, or run `git fetch`.")
        checkout = there
    config = await preferences_of(checkout, settings.environment)
    snapshots = _snapshots(settings, checkout)
    commit, lacking = await snapshots.take()
    beneath = checkout.commit if commit != checkout.commit else None

    async def remote() -> Remote:
        return Remote(str(snapshots.path), None)

    source = Source(branch=checkout.branch, commit=commit, beneath=beneath, config=config)
    name = checkout.origin or checkout.root.name
    return Place(
        name, checkout.root, source, remote, ref, _printable(*lacking, *checkout.untracked)
    )


async def checkout_with(settings: Settings, folder: Path, delivery: Delivery) -> LocalCheckout:
    """The checkout, if it has the commit that the plan was written against."""
    checkout = await local_checkout(folder, settings.environment)
    if not (delivery.commit and await _snapshots(settings, checkout).has(delivery.commit)):
        cause = f"{checkout.root} lacks the commit that the plan was written against."
        raise PloomyError(cause, "Run this in a checkout of its repository, after `git fetch`.")
    return checkout


async def work_in(
    settings: Settings, checkout: LocalCheckout, delivery: Delivery, text: str
) -> Change:
    """All that differs from the plan's commit, committed or not."""
    snapshots = _snapshots(settings, checkout)
    new = parse(text).new_paths | {each.path for each in delivery.files if each.action == "create"}
    folders = tuple(f"{path.rstrip('/')}/" for path in new)
    created = [each for each in checkout.untracked if each in new or each.startswith(folders)]
    commit, lacking = await snapshots.take(created)
    if (
        diff := fitted(await snapshots.diff(delivery.commit or "", commit), text, delivery)
    ) is None:
        cause = f"The changes since the plan's commit are over {MAX_DIFF_CHARS:,} characters."
        raise PloomyError(cause, "Check a branch that holds only this work.")
    others = (each for each in checkout.untracked if each not in created)
    return Change(diff=diff, head=checkout.commit, unread=named(_printable(*lacking, *others)))


def _snapshots(settings: Settings, checkout: LocalCheckout) -> Snapshots:
    return Snapshots(settings.work_dir / ".terminal/snapshots", checkout, settings.environment)


def _printable(*paths: str) -> tuple[str, ...]:
    return tuple("".join(c if c.isprintable() else "?" for c in path) for path in paths)
