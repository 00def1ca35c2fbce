import os

import pytest

from ploomy.checkouts.local import LocalCheckout, local_checkout
from ploomy.errors import PloomyError


async def test_a_checkout_seen_from_a_subfolder(repo, commit):
    root = repo.path.resolve()
    (repo.path / "empty").mkdir()
    found = await local_checkout(repo.path / "empty", os.environ)
    assert found == LocalCheckout(
        root, commit, "main", None, root / ".git/objects", subfolder="empty"
    )
    repo.git("switch", "--detach")
    (repo.path / "new.py").touch()
    found = await local_checkout(repo.path, os.environ)
    assert (found.branch, found.untracked) == (None, ("new.py",))


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("git@example.com:acme/shop.git", "acme/shop"),
        ("https://me:word@example.com/acme/shop.js/", "acme/shop.js"),
        ("ssh://git@example.com:22/acme/shop.git", "acme/shop"),
        ("/srv/acme/shop", None),
        ("file:///srv/acme/shop", None),
    ],
)
async def test_the_origins_owner_and_name(repo, commit, url, origin):
    repo.git("remote", "add", "origin", url)
    assert (await local_checkout(repo.path, os.environ)).origin == origin


async def test_looking_changes_nothing_and_runs_no_filter(repo, commit, tmp_path):
    repo.commit({".gitattributes": "*.py filter=canary"})
    repo.git("config", "filter.canary.clean", f"touch {tmp_path}/fired; cat")
    repo.git("config", "filter.canary.required", "true")
    os.utime(repo.path / "cart.py", (1, 1))
    before = repo.snapshot()
    assert not (await local_checkout(repo.path, os.environ)).changed
    assert repo.snapshot() == before
    assert not (tmp_path / "fired").exists()
    repo.git("status")
    assert repo.snapshot() != before
    assert (tmp_path / "fired").exists()


async def test_what_is_missing_is_named(repo, home):
    with pytest.raises(PloomyError, match="not in a git checkout"):
        await local_checkout(home, os.environ)
    with pytest.raises(PloomyError, match="no commit yet"):
        await local_checkout(repo.path, os.environ)
    with pytest.raises(PloomyError, match="Install git"):
        await local_checkout(repo.path, {"PATH": str(home)})
