"""Files that Claude's settings deny are in no worktree, diff or hint."""

import json
import os
import plistlib

import pytest

from ploomy import claude_settings
from ploomy.checkouts import Checkouts, Remote
from tests.checkouts.test_pool import citing
from tests.support.deny_rules import FILES, FORMS, settings, write

LIST = "".join(f"CANARY total {number}\n" for number in range(20))


def missing(worktree):
    return {name for name in FILES if not (worktree / name).exists()}


def commit_with(repo, files):
    for name, text in files.items():
        write(repo.path / name, text)
    return repo.commit({})


@pytest.fixture
def files(repo):
    return commit_with(repo, dict.fromkeys(FILES, "text"))


@pytest.mark.parametrize(("rules", "denied"), FORMS)
async def test_each_form_of_rule_keeps_its_files_out(checkouts, repo, files, rules, denied):
    rules = [rule.format(root=repo.path) for rule in rules]
    commit = commit_with(repo, {".claude/settings.json": settings(*rules)})
    worktree = await checkouts.prepare(1, commit, Remote(str(repo.path), None, repo.path))
    assert missing(worktree) == denied


@pytest.mark.parametrize(
    "file",
    [
        "home/.claude/settings.json",
        "home/.claude/remote-settings.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10.json",
        "managed/com.anthropic.claudecode.plist",
        "shop/.claude/settings.local.json",
        "shop/web/.claude/settings.local.json",
    ],
)
async def test_a_rule_outside_the_commit_holds_from_when_it_is_written_until_it_is_gone(
    root, repo, files, tmp_path, monkeypatch, file
):
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDERS", (tmp_path / "managed",))
    monkeypatch.setattr(claude_settings, "MANAGED_PREFERENCES", tmp_path / "managed")
    checkouts = Checkouts(root, {**os.environ, "HOME": str(tmp_path / "home")})
    remote = Remote(str(repo.path), None, repo.path / "web")
    assert not missing(await checkouts.prepare(1, files, remote))
    text = settings("Read(list.csv)")
    write(tmp_path / file, plistlib.dumps(json.loads(text)).decode() if "plist" in file else text)
    assert checkouts.ready(1, files) is None
    assert "web/data/list.csv" in missing(await checkouts.prepare(1, files, remote))
    (tmp_path / file).unlink()
    assert not missing(await checkouts.prepare(1, files, remote))


async def test_a_rule_for_the_users_own_clone_holds_in_the_daemons(checkouts, repo, files, home):
    for name, origin in (("mine", repo.remote.url), ("other", "https://example.com/acme/other")):
        repo.git("init", home / name)
        repo.git("-C", home / name, "remote", "add", "origin", origin)
    rules = ("Read(~/mine/.env)", "Read(~/other/data/**)", "Read(~/.ploomy/**)", "Read(/data/**)")
    write(home / ".claude/settings.json", settings(*rules, "Read(~/**/*.txt)"))
    assert missing(await checkouts.prepare(1, files, repo.remote)) == {".env", "x (1).txt"}


async def test_a_subfolders_settings_count_even_behind_a_link(checkouts, repo, files):
    (repo.path / "web/.claude").symlink_to("../shared")
    commit = commit_with(repo, {"shared/settings.json": settings("Read(/.env)", kind="ask")})
    assert missing(await checkouts.prepare(1, commit, repo.remote)) == {"web/.env"}


@pytest.mark.parametrize("text", ["{", "[]", '{"permissions": {"deny": 1}}', settings("Read(a\\)")])
async def test_settings_that_make_no_sense_stop_nothing(checkouts, repo, files, text):
    commit = commit_with(repo, {".claude/settings.json": text})
    assert not missing(await checkouts.prepare(1, commit, repo.remote))


async def test_a_denied_file_is_named_and_gives_no_hint(checkouts, repo):
    rules = settings("Read(data/**)")
    commit = commit_with(repo, {"data/list.csv": "totals", ".claude/settings.json": rules})
    await checkouts.prepare(1, commit, repo.remote)
    [sentence] = await checkouts.absent(1, commit)
    assert sentence.endswith("so they were not read: `data/list.csv`.")
    named, misspelt = (
        await checkouts.check(1, commit, citing("data/list.csv", "list.csv"))
    ).problems
    assert "deny rule" in named.reason and not named.mendable
    assert named.nearest == misspelt.nearest == ()


@pytest.mark.parametrize("how", ["drops the rule", "predates it", "moves the file", "copies it"])
async def test_a_pull_request_lifts_no_rule(checkouts, repo, how):
    early = commit_with(repo, {"data/list.csv": LIST, "data/same.csv": "CANARY", "app.py": ""})
    late = commit_with(repo, {".claude/settings.json": settings("Read(data/**)")})
    repo.git("branch", "release", early)
    repo.git("checkout", "--detach", early if how == "predates it" else late)
    name = "data/list.csv" if how in ("drops the rule", "predates it") else "open.csv"
    if how == "moves the file":
        (repo.path / "data/list.csv").unlink()
    work = {name: LIST + "more\n" * (how != "copies it"), ".claude/settings.json": "{}"}
    repo.git("update-ref", "refs/pull/7/head", commit_with(repo, work | {"app.py": "new\n"}))
    repo.git("checkout", "main")

    target = "refs/heads/release" if how == "predates it" else "refs/heads/main"
    found, *_ = await checkouts.prepare_pull(1, 7, target, repo.remote)
    assert "+new" in found.patches["app.py"] and name in found.unread
    shown = [path for path in checkouts.ready(1, found.commit).rglob("*") if path.is_file()]
    assert "CANARY" not in str(found.patches) + "".join(path.read_text() for path in shown)
