"""The whole loop, in checkouts as people have them."""

import json
import os
import subprocess

import pytest

from tests.cli.test_check import WORK, commit
from tests.support.checkout import contents, git, ploomy
from tests.support.phases import DRAFT, new_summary

CLONES = {
    "sparse": ["--sparse"],
    "blobless": ["--filter=blob:none"],
    "blobless and sparse": ["--filter=blob:none", "--sparse"],
    "treeless": ["--filter=tree:0"],
    "treeless and sparse": ["--filter=tree:0", "--sparse"],
    "shallow": ["--depth=1"],
}


@pytest.fixture
def world(real_time_world):
    return real_time_world


@pytest.fixture
def clone(checkout, tmp_path):
    commit(checkout, {"other/big.py": "old = 1\n", ".github/ploomy.toml": "max_plan_usd = 7\n"})
    commit(checkout, {"other/big.py": "new = 1\n"})
    git(checkout, "config", "uploadpack.allowFilter", "true")

    def make(*options):
        git(tmp_path, "clone", "-q", *options, checkout.as_uri(), "there")
        return tmp_path / "there"

    return make


def succeed(world, folder, *arguments, **variables):
    done = ploomy(world, folder, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done


def allowance(call):
    return float(call.argv[call.argv.index("--max-budget-usd") + 1])


def downloaded(folder):
    listed = git(folder, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    return set(listed.split())


def all_but_packs(folder):
    return {path: data for path, data in contents(folder).items() if path.parent.name != "pack"}


@pytest.mark.parametrize("shape", [*CLONES, "linked worktree"])
def test_the_loop_works_and_leaves_the_checkout_as_it_is(world, checkout, clone, tmp_path, shape):
    if shape in CLONES:
        there = clone(*CLONES[shape])
    else:
        git(checkout, "worktree", "add", "-q", "--detach", there := tmp_path / "linked")
    head, had = git(there, "rev-parse", "HEAD"), downloaded(there)
    assert f"Written against `{head}`" in succeed(world, there, "plan", "Greet").stdout
    assert allowance(world.calls[0]) <= 7
    (there / "app.py").write_text(WORK)
    before = all_but_packs(there)
    succeed(world, there, "check")
    assert world.material("check")["change"]["diff"].count("diff --git") == 1
    world.clis.answer("revise", new_summary("Version two."))
    assert "Version two." in succeed(world, there, "revise", "Shorter").stdout
    assert "has changed since" not in succeed(world, there, "ask", "Why?").stderr
    assert "not checked" not in succeed(world, there, "edit", EDITOR="echo Mine. >>").stderr
    assert all_but_packs(there) == before
    assert downloaded(there) - had <= {git(there, "rev-parse", "HEAD:.github/ploomy.toml")}


def test_what_a_sparse_clone_never_downloaded_is_named_and_is_no_false_alarm(world, clone):
    file = {"path": "other/big.py", "action": "modify", "symbol": "new"}
    world.clis.answer("draft", DRAFT | {"files": [*DRAFT["files"], file]})
    made = succeed(world, clone(*CLONES["blobless and sparse"]), "plan", "Greet")
    assert "not downloaded, and not read: 1 file in other/." in made.stderr
    assert "its symbol was not checked" in made.stdout
    assert "uncommitted" not in made.stdout + made.stderr
    assert "repair" not in world.phases


def test_deny_rules_hold_that_a_sparse_clone_had_not_downloaded(world, checkout, clone):
    (checkout / ".claude").mkdir()
    (checkout / ".claude/settings.json").symlink_to("../shared/rules.json")
    rules = json.dumps({"permissions": {"deny": ["Read(README.md)"]}})
    commit(checkout, {"shared/rules.json": rules})
    there = clone(*CLONES["blobless and sparse"])
    succeed(world, there, "plan", "Greet")
    denied = "were not read: `README.md`"
    assert denied in json.dumps(world.material("draft"))
    git(there, "rm", "-q", "--sparse", ".claude/settings.json")
    git(there, "mv", "README.md", "renamed.md")
    succeed(world, there, "check")
    assert "were not read: `renamed.md`" in json.dumps(world.material("check"))


@pytest.mark.parametrize("shape", ["blobless", "treeless"])
def test_a_partial_clone_downloads_another_commit_or_says_why_not(world, checkout, clone, shape):
    there = clone(*CLONES[shape])
    away = checkout.rename(checkout.with_name("away"))
    offline = ploomy(world, there, "plan", "Greet", "--ref", "HEAD~1")
    assert "could not download" in offline.stderr and world.phases == []
    away.rename(checkout)
    assert "not read" not in succeed(world, there, "plan", "Greet", "--ref", "HEAD~1").stderr
    succeed(world, there, "check", "--base", "HEAD~2")
    assert "+new = 1" in world.material("check")["change"]["diff"]


@pytest.mark.parametrize(("autocrlf", "ending"), [("true", "\n"), ("input", "\r\n")])
def test_line_endings_that_git_would_refuse_to_commit(world, checkout, autocrlf, ending):
    (world.home / ".gitconfig").write_text(f"[core]\nautocrlf = {autocrlf}\nsafecrlf = true\n")
    (checkout / "app.py").write_text(f"\n{WORK}", newline=ending)
    assert "`app.py:2`" in succeed(world, checkout, "plan", "Greet").stdout


def test_gits_configuration_in_the_environment_is_obeyed(world, checkout):
    (world.home / "ignore").write_text("notes.txt\n")
    (checkout / "notes.txt").touch()
    (checkout / "app.py").write_text(WORK)
    config = {"safe.directory": "*", "core.excludesFile": str(world.home / "ignore")}
    variables = {"GIT_CONFIG_COUNT": "2"}
    for number, (name, value) in enumerate(config.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    if os.geteuid() == 0:  # as in a dev container, where the checkout is another user's
        subprocess.run(["chown", "-R", "12345", checkout], check=True)
    assert "notes.txt" not in succeed(world, checkout, "plan", "Greet", **variables).stderr


def test_what_cannot_be_checked_pays_for_no_repair(world, checkout):
    (checkout / "setup.ps1").write_bytes("function Greet {}\r\n".encode("utf-16"))
    (checkout / "old.py").write_bytes("café = 1\n".encode("latin-1"))
    (checkout / "link.py").symlink_to("app.py")
    (checkout / "here").symlink_to(".")
    commit(checkout, {"Fold.hs": "foldl = 1\nfoldl' = 2\n", "notes'": "", "huge": "x" * 5_000_000})
    unchecked = {"setup.ps1": "Greet", "old.py": "café", "link.py": "greet", "huge": "y"}
    cited = unchecked | {"here/app.py": "greet", "Fold.hs": "`foldl'`", "notes'": None}
    files = [{"path": path, "action": "modify", "symbol": name} for path, name in cited.items()]
    world.clis.answer("draft", DRAFT | {"files": [*DRAFT["files"], *files]})
    made = json.loads(succeed(world, checkout, "plan", "Greet", "--json").stdout)
    assert made["markdown"].count("was not checked") == 5
    verified = {
        (each["path"], each["symbol"], each["line"]) for each in made["citations"]["verified"]
    }
    assert verified == {("app.py", "greet", 4), ("Fold.hs", "foldl'", 2), ("notes'", None, None)}
    assert "repair" not in world.phases
