"""Where the work in a checkout began, so that other people's commits are not taken for it."""

from collections.abc import Mapping

from ploomy.checkouts.git import Git, GitFailed
from ploomy.checkouts.local import LocalCheckout
from ploomy.errors import PloomyError

_REMOTES = ("origin", "upstream")
USUAL_DEFAULTS = ("main", "master")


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
    git = Git.as_user(environment)

    async def ask(*question: str) -> list[str]:
        try:
            return (await git.run("-C", checkout.root, *question)).decode(errors="replace").split()
        except GitFailed:
            return []

    async def merge_base(*others: str) -> str | None:
        """Of several, git takes the one that is nearest to the work."""
        found = await ask("merge-base", "--end-of-options", checkout.commit, *others)
        return found[0] if found else None

    if named is not None:
        if base := await merge_base(named):
            return base
        cause = f"{named!r} is no commit or branch that shares history with this checkout."
        raise PloomyError(cause, "See `git branch -a`, or run `git fetch`.")
    heads = (f"refs/remotes/{remote}/HEAD" for remote in _REMOTES)
    defaults = await ask("for-each-ref", "--format=%(symref:lstrip=3)", *heads) or USUAL_DEFAULTS
    names = [*defaults, *filter(None, [branch])]
    refs = [f"refs/remotes/{remote}/{name}" for remote in _REMOTES for name in names]
    refs += [f"refs/heads/{name}" for name in names if name != checkout.branch]
    tips = await ask("for-each-ref", "--format=%(objectname)", *refs)
    found = await merge_base(*([upstream] if upstream else tips))
    return found or await merge_base(planned_at or "") or upstream or checkout.commit
