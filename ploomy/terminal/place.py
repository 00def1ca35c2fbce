"""The code that a terminal's agents read: the checkout that the user is in, or GitHub's."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ploomy.checkouts import Remote
from ploomy.checkouts.comparing import compare
from ploomy.checkouts.deny_rules import denial_here
from ploomy.checkouts.git import Git
from ploomy.checkouts.local import LocalCheckout, at_ref, changed_in_submodules, local_checkout
from ploomy.checkouts.preferences import preferences_of
from ploomy.checkouts.snapshots import Snapshots
from ploomy.checkouts.untracked import part_of_the_work
from ploomy.errors import PloomyError
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Change
from ploomy.model.thread import Source
from ploomy.rules.checking import change_from
from ploomy.settings import Settings
from ploomy.text.clipping import named
from ploomy.text.plan_file import parse

_SNAPSHOTS = ".terminal/snapshots"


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
        return Remote(str(snapshots.path), None, checkout.root / checkout.subfolder)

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


@asynccontextmanager
async def work_in(
    settings: Settings, checkout: LocalCheckout, base: str, plan_text: str
) -> AsyncIterator[tuple[Place, Change]]:
    """The code as it stands, committed or not, and how it differs from `base`.

    The preferences are those at `base`, and the snapshot is gone afterwards.
    """
    environment, root = settings.environment, settings.work_dir / _SNAPSHOTS
    config = await preferences_of(replace(checkout, commit=base), environment)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=root) as scratch:
        snapshots = Snapshots(Path(scratch), checkout, environment)
        new = part_of_the_work(checkout, parse(plan_text))
        commit, lacking = await snapshots.take(new)
        denial = denial_here(environment, checkout.root / checkout.subfolder)
        found = await compare(Git.isolated(environment), snapshots.path, base, commit, denial)
        in_submodules = await changed_in_submodules(checkout, environment)
        unread = _printable(*lacking, *in_submodules, *sorted(set(checkout.untracked) - set(new)))
        change = change_from(found, plan_text, base, checkout.commit, unread)

        async def remote() -> Remote:
            return Remote(str(snapshots.path), None, checkout.root / checkout.subfolder)

        source = Source(branch=checkout.branch, commit=change.commit, config=config)
        yield Place(checkout.origin or checkout.root.name, checkout.root, source, remote), change


def _snapshots(settings: Settings, checkout: LocalCheckout) -> Snapshots:
    return Snapshots(settings.work_dir / _SNAPSHOTS, checkout, settings.environment)


def _printable(*paths: str) -> tuple[str, ...]:
    return tuple("".join(c if c.isprintable() else "?" for c in path) for path in paths)
