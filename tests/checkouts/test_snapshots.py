import os

import pytest

from ploomy.checkouts.comparing import compare
from ploomy.checkouts.deny_rules import denial_here
from ploomy.checkouts.git import Git
from ploomy.checkouts.local import local_checkout
from ploomy.checkouts.snapshots import snapshots_of
from tests.support.checkout import contents, git

ENVIRONMENT = {"PATH": os.environ["PATH"]}


@pytest.fixture
def take(checkout, tmp_path):
    async def take():
        before = contents(checkout)
        found = await local_checkout(checkout, ENVIRONMENT)
        async with snapshots_of(found, tmp_path / "ours", ENVIRONMENT) as snapshots:
            commit, lacking = await snapshots.take()
            isolated, denial = Git.isolated(ENVIRONMENT), denial_here(ENVIRONMENT, checkout)
            seen = await compare(isolated, snapshots.path, found.commit, commit, denial)
        assert contents(checkout) == before
        return commit, "".join(seen.patches.values()), lacking

    return take


async def test_staged_unstaged_and_deleted_files_are_seen_alike_each_time(checkout, take):
    (checkout / "new ü.py").write_text("staged\n")
    git(checkout, "add", ".")
    (checkout / "app.py").write_text("unstaged\n")
    (checkout / "README.md").unlink()
    commit, diff, _ = await take()
    assert all(each in diff for each in ("new ü.py", "+staged", "+unstaged", "-# Widgets"))
    assert (await take())[0] == commit


async def test_what_git_would_not_commit_as_it_lies_is_not_read(checkout, take):
    (checkout / ".gitattributes").write_text("vault filter=crypt\n")
    for name in ("vault", "local.ini", "was-tracked"):
        (checkout / name).write_text("harmless\n")
    git(checkout, "add", ".")
    git(checkout, "commit", "-qm", "More")
    git(checkout, "update-index", "--skip-worktree", "local.ini")
    git(checkout, "rm", "-q", "--cached", "was-tracked")
    git(checkout, "config", "filter.crypt.clean", "touch ran")
    for name in ("vault", "local.ini", "was-tracked", "untracked"):
        (checkout / name).write_text("a password\n")
    _, diff, lacking = await take()
    assert "password" not in diff
    assert lacking == ("vault",)
