"""Where the work in a checkout began, so that other people's commits are not taken for it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from ploomy.checkouts.git import Git, GitFailed
from ploomy.checkouts.local import LocalCheckout
from ploomy.errors import PloomyError

_REMOTES = ("origin", "upstream")
USUAL_DEFAULTS = ("main", "master")


async def default_head(checkout: LocalCheckout, environment: Mapping[str, str]) -> str | None:
    """The commit of the default branch: the user's own, or else a remote's."""
    ask = partial(_ask, checkout, environment)
    for name in await _default_names(ask):
        for ref in (f"refs/heads/{name}", *(f"refs/remotes/{it}/{name}" for it in _REMOTES)):
            if found := await ask("rev-parse", "--verify", "--quiet", ref):
                return found[0]
    return None


async def base_of(
    checkout: LocalCheckout,
    named: str | None,
    branch: str | None,
    planned_at: str | None,
    environment: Mapping[str, str],
    upstream: str | None = None,
) -> str:
    """The merge base with `named`, or else with `branch` and the default branch.

    Where the clone has neither, the plan's commit serves, and failing that HEAD. `upstream` is
    the commit that the work will go onto, where that has just been fetched. It also serves a
    shallow clone, which has no history to find a merge base in.
    """
    ask = partial(_ask, checkout, environment)

    async def merge_base(*others: str) -> str | None:
        """Of several, git takes the one that is nearest to the work."""
        found = await ask("merge-base", "--end-of-options", checkout.commit, *others)
        return found[0] if found else None

    if named is not None:
        if base := await merge_base(named):
            return base
        cause = f"{named!r} is no commit or branch that shares history with this checkout."
        raise PloomyError(cause, "See `git branch -a`, or run `git fetch`.")
    names = [*await _default_names(ask), *filter(None, [branch])]
    refs = [f"refs/remotes/{remote}/{name}" for remote in _REMOTES for name in names]
    refs += [f"refs/heads/{name}" for name in names if name != checkout.branch]
    tips = await ask("for-each-ref", "--format=%(objectname)", *refs)
    found = await merge_base(*([upstream] if upstream else tips))
    return found or await merge_base(planned_at or "") or upstream or checkout.commit


async def _default_names(ask: Callable[..., Awaitable[list[str]]]) -> Sequence[str]:
    heads = (f"refs/remotes/{remote}/HEAD" for remote in _REMOTES)
    return await ask("for-each-ref", "--format=%(symref:lstrip=3)", *heads) or USUAL_DEFAULTS


async def _ask(
    checkout: LocalCheckout, environment: Mapping[str, str], *question: str
) -> list[str]:
    try:
        answer = await Git.as_user(environment).run("-C", checkout.root, *question)
    except GitFailed:
        return []
    return answer.decode(errors="replace").split()
