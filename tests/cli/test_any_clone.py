"""A colleague has only a clone: no App, no settings file and no database."""

import json
import re
from functools import partial

import pytest

from ploomy.checkouts.upstream import GitRemote
from tests.support.checkout import contents, git, ploomy

PATH, BRANCH, CONFIG = ".plans/1.plan.md", "ploomy/issue-1", ".github/ploomy.toml"
WORK = "def greet(name):\n    print(name)\n"


@pytest.fixture
def world(real_time_world):
    world = real_time_world
    world.repo.private = False
    world.repo.push({CONFIG: f'app = "{world.hub.bot_login.removesuffix("[bot]")}"\n'})
    return world


def sweep(world):
    assert world.command("run", "--once").returncode == 0


def approved(world, count=1):
    issues = [world.labelled(title="An outsider's words", by="stranger") for _ in range(count)]
    sweep(world)
    for issue in issues:
        issue.say("/ploomy approve")
    sweep(world)
    return issues


@pytest.fixture
def issue(world):
    return approved(world)[0]


def clone(world, *options, repo=None):
    folder = world.root / f"clone-{len(list(world.root.glob('clone-*')))}"
    git(world.root, "clone", "-q", *options, (repo or world.repo).clone_url, folder)
    return folder


def colleague(world, folder, *arguments, **variables):
    (home := world.root / "colleague").mkdir(exist_ok=True)
    return ploomy(world, folder, *arguments, HOME=str(home), **variables)


def all_but_objects(folder):
    return {path: data for path, data in contents(folder).items() if "objects" not in path.parts}


def test_each_kind_of_ref_reads_the_plan_and_leaves_the_clone_as_it_was(world):
    folder = clone(world)
    [issue] = approved(world)
    before = all_but_objects(folder)
    for ref in ("1", "#1", "ACME/widgets#1", f"{world.repo.html_url}/issues/1"):
        done = colleague(world, folder / ".github", "read", ref)
        assert done.stdout == world.plan_file(issue), done.stderr
        assert done.stderr == "acme/widgets#1, version 1, approved by maintainer.\n"
    assert "no plan for acme/widgets#7" in colleague(world, folder, "read", "7").stderr
    assert "not a clone of other/thing" in colleague(world, folder, "read", "other/thing#1").stderr
    assert "names no repository" in colleague(world, world.root, "read", "1").stderr
    assert all_but_objects(folder) == before
    assert not list((world.root / "colleague").rglob("state.db"))


def test_a_runner_hands_off_and_checks_in_a_shallow_detached_clone(world, issue):
    world.repo.push({"README.md": "# Moved on\n"})
    world.repo.push({"app.py": WORK, CONFIG: 'instructions = "Say done."\n'}, "work")
    folder = clone(world, "--depth=1", "--branch=work")
    git(folder, "checkout", "-q", "--detach")
    run = partial(colleague, world, folder, PLANNER_MAX_DAILY_RUNS="1")
    prompt = run("handoff", "1", "--approved").stdout
    for words in (
        f"{world.repo.html_url}/issues/1.",
        "a branch of your own",
        "`ploomy check 'acme/widgets#1'`",
        "`Closes acme/widgets#1`",
        world.plan_file(issue),
    ):
        assert words in prompt
    assert "stale" not in prompt and "outsider" not in prompt

    done = run("check", "1")
    assert done.returncode == 0, done.stderr
    material = world.material("check")
    assert "print(name)" in material["change"]["diff"]
    assert "Moved on" not in material["change"]["diff"]
    assert "repository_instructions" not in material
    assert "costs nothing" in run("check", "1").stderr
    assert "acme/widgets#1" in run("cost").stdout

    (folder / "app.py").write_text(WORK + "\n")
    capped = run("check", "1")
    assert (capped.returncode, world.phases.count("check")) == (2, 1), capped.stderr


def test_a_fork_believes_only_the_repository_that_it_is_a_fork_of(world, issue):
    fork = world.hub.repo("dana/widgets", files={CONFIG: 'app = "danas"\n'})
    fork.private = False
    fork.push({PATH: "# Dana's own\n"}, BRANCH)
    folder = clone(world, repo=fork)
    handed = colleague(world, folder, "handoff", "acme/widgets#1", "--approved").stdout
    assert world.plan_file(issue) in handed
    fork.parent, fork.has_issues = world.repo, False
    assert colleague(world, folder, "handoff", "1", "--approved").stdout == handed
    fork.parent = None
    git(folder, "remote", "add", "upstream", world.repo.clone_url)
    assert colleague(world, folder, "handoff", "1", "--approved").stdout == handed


def test_an_approval_that_cannot_be_believed_is_unknown_and_refused(world, issue):
    folder, approved_text = clone(world), world.plan_file(issue)

    def refused(why, *options):
        done = colleague(world, folder, "handoff", "1", "--approved", *options)
        assert (done.returncode, done.stdout) == (1, "") and why in done.stderr, done.stderr

    issue.say(world.status(issue).body, by="lookalike")
    refused("lookalike has written nothing", "--app", "lookalike")

    world.repo.push({PATH: approved_text + "\nAnd more.\n"}, BRANCH)
    refused("changed on its branch")
    read = colleague(world, folder, "read", "1")
    assert "And more." in read.stdout and "is unknown" in read.stderr
    on_daemons_machine = world.command("handoff", "1", "--approved", cwd=folder)
    assert "changed on its branch" in on_daemons_machine.stderr
    world.repo.push({PATH: approved_text}, BRANCH)
    assert colleague(world, folder, "handoff", "1", "--approved").returncode == 0

    named = world.repo.file(CONFIG)
    world.repo.push({CONFIG: "question_rounds = 1\n"})
    refused("names no App")  # though the working tree and the plan's branch do
    world.repo.push({CONFIG: "app = 7\n"})
    refused("There is a mistake")
    world.repo.push({CONFIG: named})

    world.repo.delete_branch(BRANCH)
    refused("branch is gone")
    assert colleague(world, folder, "read", "1").stdout == approved_text

    issue.unlabel("plan-approved")
    refused("does not have the label")
    issue.label("plan-approved", by="triager")
    refused("was set by triager")


def test_the_comments_of_0_2_0_are_read_rightly(world, issue):
    for comment in issue.comments:
        comment.body = re.sub(r"<!-- PLOOMY_(VERSION|APPROVAL): \S+ -->\n", "", comment.body)
    read = json.loads(colleague(world, clone(world), "read", "1", "--json").stdout)
    assert read["version"] == 1
    assert read["approval"] == {"by": "maintainer", "commit": world.repo.head(BRANCH)}


def test_a_private_repository_takes_a_token_and_without_one_gives_only_the_text(world, issue):
    folder, token = clone(world), world.hub.tokens[0]
    world.repo.private = True
    signed_in = world.repo.clone_url.replace("://", f"://x-access-token:{token}@")
    assert "git could not fetch" in colleague(world, folder, "read", "1").stderr
    git(folder, "remote", "set-url", "origin", signed_in)
    read = colleague(world, folder, "read", "1")
    assert read.stdout == world.plan_file(issue) and "gh auth login" in read.stderr
    assert colleague(world, folder, "next").returncode == 1
    done = colleague(world, folder, "handoff", "1", "--approved", GH_TOKEN=token)
    assert done.returncode == 0 and token not in done.stdout + done.stderr + read.stderr


def test_the_hand_off_says_when_the_code_or_the_request_has_moved(world, issue):
    folder = clone(world, "--filter=blob:none")
    issue.edit(body="Something else.", by="maintainer")
    sweep(world)
    world.repo.push({"app.py": WORK})
    prompt = colleague(world, folder, "handoff", "1", "--approved").stdout
    assert (
        "may be stale. Since it was written, this has changed: `app.py` (`greet` changed)" in prompt
    )
    assert "The request has changed" in prompt


def test_next_lists_what_is_approved_and_not_taken_oldest_first(world):
    run = partial(colleague, world, clone(world))
    empty = run("next", "--json")
    assert (empty.returncode, json.loads(empty.stdout)) == (0, [])
    *_, split, _ = approved(world, 6)
    split.say("/ploomy split")
    sweep(world)
    world.repo.pull(f"Closes #{split.children[0].number}", {"d.py": ""})
    world.repo.pull("Closes #6", {"e.py": ""}).merge()
    world.repo.issues[6].reopen()
    (unapproved := world.labelled()).label("plan-approved", by="triager")
    world.repo.pull("Closes #2", {"a.py": ""})
    world.repo.pull("Closes #3", {"b.py": ""}).close()
    world.repo.pull("See #4", {"c.py": ""})
    done = run("next", "--json")
    listed = json.loads(done.stdout)
    assert [(each["ref"], each["version"]) for each in listed] == [
        (f"acme/widgets#{number}", 1) for number in (1, 3, 4)
    ]
    assert listed[0]["url"] == f"{world.repo.html_url}/issues/1"
    assert "outsider" not in done.stdout and f"#{unapproved.number} is left out" in done.stderr
    assert run("next").stdout.startswith(f"acme/widgets#1: {listed[0]['title']} (version 1, ")


@pytest.mark.parametrize(
    ("start", "elsewhere"),
    [
        ("https://GitHub.com/", False),
        ("ssh://git@ssh.github.com:443/", False),
        ("git@github.com-work:", False),
        ("work:", False),
        ("https://github.company.example/", True),
        ("git@notgithub.com:", True),
    ],
)
def test_another_servers_repository_is_not_taken_for_its_namesake(start, elsewhere):
    remote = GitRemote("origin", f"{start}acme/widgets.git", "acme/widgets")
    assert remote.is_on_another_server == elsewhere


def test_a_clone_knows_that_a_plan_was_turned_down(world, issue):
    issue.say("/ploomy reject")
    sweep(world)
    issue.label("plan-approved")
    folder = clone(world)
    assert colleague(world, folder, "next", "--json").stdout.strip() == "[]"
    read, refused = (colleague(world, folder, command, "1") for command in ("read", "handoff"))
    assert read.stdout.startswith("# ") and "turned down by maintainer" in read.stderr
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "turned down by maintainer" in refused.stderr and "/ploomy plan" in refused.stderr


def test_a_clone_and_the_daemon_agree_on_what_is_stale(world, issue):
    run = partial(colleague, world, clone(world, "--filter=blob:none"))

    def reasons():
        sweep(world)
        [row] = json.loads(run("next", "--json").stdout)
        assert ("may be stale" in world.status(issue).body) == bool(row["stale"])
        return row["stale_because"]

    world.repo.push({"app.py": "import os\n" + world.repo.file("app.py")})
    assert reasons() == []
    world.repo.push({"app.py": world.repo.file("app.py") + "    print('again')\n"})
    assert reasons() == ["app.py (greet changed)"]
    assert "  app.py (greet changed)\n" in run("next").stdout
    assert "app.py (greet changed)" in world.command("show", "acme/widgets#1").stdout

    world.repo.pull("Closes #1", {"app.py": WORK}).merge()
    sweep(world)
    assert "stale" not in run("handoff", "1").stdout + world.status(issue).body
