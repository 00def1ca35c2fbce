import asyncio
import os
import random
import shutil
import subprocess
import sys

import pytest

from ploomy.checkouts import Checkouts, CommitGone, GitFailed, Remote, pool
from ploomy.model.answers import Draft, FileChange

NOWHERE = Remote("/no/such/checkout", None)


def citing(*paths):
    files = [FileChange(path=path, action="read", symbol="total", why="") for path in paths]
    return Draft(
        summary="S", plan="P", files=files, steps=(), assumptions=(), risks=(), out_of_scope=()
    )


def objects(root):
    command = ["git", "-C", root / "1/clone.git", "cat-file", "--batch-all-objects"]
    return subprocess.check_output([*command, "--batch-check"], text=True)


async def test_plans_at_once_each_get_their_own_commit(checkouts, root, repo, commit, server):
    newer = repo.commit({"cart.py": "new"})
    assert checkouts.ready(1, commit) is None
    wanted = (commit, newer, commit)
    paths = await asyncio.gather(*(checkouts.prepare(1, each, server.remote) for each in wanted))
    assert paths == [root / "1" / each for each in wanted]
    assert paths == [checkouts.ready(1, each) for each in wanted]
    assert [(path / "cart.py").read_text()[:3] for path in paths] == ["imp", "new", "imp"]


async def test_the_next_plan_fetches_only_the_difference(checkouts, root, repo, commit, server):
    old = repo.commit({"large": random.Random(0).randbytes(200_000).hex()})
    await checkouts.prepare(1, old, server.remote)
    assert commit not in objects(root)
    await checkouts.tidy(lambda: {1: []})
    assert not (root / "1" / old).exists()
    assert await checkouts.prepare(1, old, NOWHERE)
    await checkouts.tidy(lambda: {1: []})

    server.sent = 0
    repo.commit({"cart.py": "newer"})
    new = repo.commit({"cart.py": "newest"})
    await checkouts.prepare(1, new, server.remote)
    assert server.sent < 5000
    await checkouts.tidy(lambda: {1: [new]})
    assert old not in objects(root)
    assert new in objects(root)
    assert await checkouts.prepare(1, old, server.remote)


async def test_tidying_keeps_an_older_commit_in_use(checkouts, repo, commit):
    await checkouts.prepare(1, commit, repo.remote)
    await checkouts.prepare(1, repo.commit({"cart.py": "new"}), repo.remote)
    await checkouts.tidy(lambda: {1: [commit]})
    assert (await checkouts.check(1, commit, citing("cart.py"))).verified[0].line == 3


async def test_only_the_most_recent_idle_clones_stay(checkouts, root, repo, commit, monkeypatch):
    monkeypatch.setattr(pool, "MAX_IDLE_CLONES", 1)
    for repo_id in (1, 2, 3, 4):
        await checkouts.prepare(repo_id, commit, repo.remote)
    await checkouts.tidy(lambda: {1: [commit], 2: [], 3: []})
    assert sorted(path.name for path in root.iterdir()) == ["1", "3"]


async def test_what_is_not_ours_is_never_deleted(checkouts, root, repo, commit):
    theirs = ["acme/shop/a", "1/notes", f"1/{'a' * 40}/a", "2/clone.git/a"]
    for name in theirs:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    await checkouts.prepare(1, commit, repo.remote)
    with pytest.raises(GitFailed, match="in the way"):
        await checkouts.prepare(2, commit, repo.remote)
    await checkouts.tidy(dict)
    assert {path for path in root.rglob("*") if path.is_file()} == {root / n for n in theirs}


async def test_a_commit_that_is_gone(checkouts, commit, server):
    with pytest.raises(CommitGone):
        await checkouts.prepare(1, "a" * 40, server.remote)
    with pytest.raises(GitFailed, match="not a full commit id"):
        await checkouts.prepare(1, "../main", server.remote)


async def test_a_failed_fetch_leaves_other_plans_alone(checkouts, repo, commit):
    path = await checkouts.prepare(1, commit, repo.remote)
    with pytest.raises(GitFailed):
        await checkouts.prepare(1, "a" * 40, NOWHERE)
    assert checkouts.ready(1, commit) == path


@pytest.mark.parametrize("damaged", ["HEAD", "config", "shallow", "objects/pack/*.pack"])
async def test_a_damaged_clone_is_made_anew(checkouts, root, repo, commit, damaged):
    await checkouts.prepare(1, commit, repo.remote)
    [file] = (root / "1/clone.git").glob(damaged)
    file.unlink()
    file.write_text("[damaged\n")
    with pytest.raises(GitFailed):
        await checkouts.check(1, commit, citing("cart.py"))
    assert checkouts.ready(1, commit) is None
    await checkouts.prepare(1, commit, repo.remote)
    assert (await checkouts.check(1, commit, citing("cart.py"))).verified


async def test_a_kill_midway_leaves_nothing_in_the_way(checkouts, root, repo, commit, tmp_path):
    (tmp_path / "git").write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\n'
        'case "$*" in *"worktree add"*) kill -9 $PPID;; esac\n'
    )
    (tmp_path / "git").chmod(0o755)
    code = (
        "import asyncio, os, pathlib, sys; from ploomy.checkouts import *; _, r, c, u = sys.argv; "
        "asyncio.run(Checkouts(pathlib.Path(r), os.environ).prepare(1, c, Remote(u, None)))"
    )
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    killed = subprocess.run([sys.executable, "-c", code, root, commit, repo.path], env=environment)
    assert killed.returncode == -9
    (root / "1" / commit / "cart.py").unlink()
    for lock in ("shallow.lock", "refs/heads/latest.lock", f"worktrees/{commit}/index.lock"):
        (root / "1/clone.git" / lock).touch()

    assert checkouts.ready(1, commit) is None
    assert await checkouts.prepare(1, repo.commit({}), repo.remote)
    assert (await checkouts.prepare(1, commit, NOWHERE) / "cart.py").exists()


async def test_pointers_links_and_broken_submodules_stay_inert(checkouts, repo, commit, tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    (tmp_path / "private.py").write_text("total = 1")
    (repo.path / "link.py").symlink_to(tmp_path / "private.py")
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},vendor")
    files = {".gitattributes": "*.bin filter=lfs", "a.bin": pointer, ".gitmodules": "[submodule]"}
    commit = repo.commit({**files, "é b.py": "\ntotal = 2"})

    path = await checkouts.prepare(1, commit, repo.remote)
    assert (path / "a.bin").read_text() == pointer
    assert not (path / "link.py").is_symlink()
    assert list((path / "vendor").iterdir()) == []
    (path / "é b.py").unlink()
    check = await checkouts.check(1, commit, citing("link.py", "vendor", "é b.py"))
    assert [problem.path for problem in check.problems] == ["link.py", "vendor"]
    [cited] = check.verified
    assert (cited.line, cited.blob) == (2, repo.git("rev-parse", "HEAD:é b.py"))


@pytest.mark.parametrize("kind", ["shallow", "worktree", "detached"])
async def test_a_local_checkout_is_read_and_not_changed(root, repo, commit, tmp_path, kind):
    source = type(repo)(tmp_path / "mine")
    repo.commit({})
    if kind == "worktree":
        repo.git("worktree", "add", "--detach", source.path)
    else:
        depth = ["--depth=1"] if kind == "shallow" else []
        repo.git("clone", *depth, repo.path.as_uri(), source.path)
    if kind == "detached":
        source.git("switch", "--detach")
    head = source.commit({"a.py": "mine"})
    before = source.snapshot(), repo.snapshot()
    path = await Checkouts(root, os.environ).prepare(1, head, source.remote)
    assert (path / "a.py").read_text() == "mine"
    assert (source.snapshot(), repo.snapshot()) == before
