"""Tests in the terminal. The models are stand-ins, and the sandbox is the real Codex's."""

import json
import re
import subprocess
from functools import partial

import pytest

from tests.cli.test_any_clone import approved, clone, colleague, sweep
from tests.cli.test_check import write
from tests.support.checkout import contents, git, ploomy
from tests.support.written_tests import FAILS, FILES, FIXED, GUARDS, patch_on_branch, writes

REQUEST = "Greet people by name"
CONFIG = ".github/ploomy.toml"


@pytest.fixture
def world(real_time_world):
    writes(real_time_world)
    return real_time_world


@pytest.fixture
def run(world, checkout):
    return partial(ploomy, world, checkout)


def commit(folder, files):
    write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "More")


def follow(prompt, folder):
    command = re.search(r"(?m)^.*git apply.*$", prompt)[0]
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def test_the_work_passes_only_once_it_passes_the_tests_as_they_were_handed_off(run, checkout):
    before = contents(checkout)
    made = run("plan", REQUEST, "--run-tests", "--json")
    assert "Reproduced at" in made.stderr and contents(checkout) == before
    assert [each["exit_code"] for each in json.loads(made.stdout)["tests"]] == [1, 0]
    assert "# Test: A name is greeted" in run("read", "--tests").stdout
    prompt = run("handoff").stdout
    assert "--run-tests" in prompt
    follow(prompt, checkout)
    assert {path: (checkout / path).read_text() for path in FILES} == FILES

    write(checkout, {"tests/test_name.sh": "true\n"})
    (checkout / "tests/test_hello.sh").unlink()
    cheated = run("check", "--run-tests")
    assert cheated.returncode == 1 and "1 of 2 tests passed" in cheated.stdout
    assert "greet takes no name" in cheated.stdout
    assert "test_name.sh (changed)" in cheated.stdout and "(dropped)" in cheated.stdout

    write(checkout, FILES | FIXED)
    done = run("check", "--run-tests")
    assert done.returncode == 0 and "2 of 2 tests passed" in done.stdout
    assert "changed or dropped" not in done.stdout


def test_setup_is_the_default_branchs_and_runs_before_the_work_enters(world, run, checkout):
    commit(checkout, {CONFIG: 'setup = "sh install.sh"', "install.sh": "echo main > installed"})
    git(checkout, "switch", "-qc", "work")
    commit(checkout, {CONFIG: 'setup = "echo work > installed"'})
    writes(world, FAILS, GUARDS | {"command": "grep main installed"})
    assert "1 guards" in run("plan", REQUEST, "--run-tests").stderr
    commit(checkout, FIXED | {"install.sh": "echo work > installed"})
    assert run("check", "--run-tests").returncode == 0


def test_with_no_tests_or_no_sandbox_a_check_stops_before_it_pays(world, run, checkout):
    assert "only read" in run("plan", REQUEST).stderr
    without = run("check", "--run-tests")
    assert without.returncode == 2 and "has no tests" in without.stderr
    run("plan", REQUEST, "--run-tests")
    write(checkout, FIXED)
    (world.clis.folder / "sandbox").unlink()
    broken = run("check", "--run-tests")
    assert broken.returncode == 2 and "does not hold" in broken.stderr
    assert "check" not in world.phases


def test_a_fault_that_is_fixed_is_a_question_and_a_revision_keeps_running_tests(
    world, run, checkout
):
    commit(checkout, FIXED)
    asked = run("plan", REQUEST, "--run-tests", "--json")
    assert asked.returncode == 3 and "could not be reproduced" in asked.stdout
    assert "No test shows the reported fault" in run("answer", "A").stderr
    writes(world, GUARDS)
    before = world.phases.count("align")
    assert run("revise", "Loudly.", "--json").returncode == 0
    assert world.phases.count("align") == before + 1


def test_already_fixed_ends_with_no_plan(run, checkout):
    commit(checkout, FIXED)
    done = run("plan", REQUEST, "--run-tests", stdin="B\n")
    assert "No plan was made, because the fault is already fixed" in done.stderr and not done.stdout


def test_a_colleague_gets_the_tests_only_while_they_are_approved(world):
    world.repo.private = False
    world.repo.push({CONFIG: f'app = "{world.hub.bot_login.removesuffix("[bot]")}"\n'})
    world.environment["PLANNER_RUN_TESTS"] = "acme/widgets"
    [issue] = approved(world)
    run = partial(colleague, world, folder := clone(world), PLANNER_RUN_TESTS="")
    follow(run("handoff", "1", "--approved").stdout, folder)
    write(folder, FIXED)
    assert run("check", "1", "--run-tests").returncode == 0

    edited = patch_on_branch(issue).replace("sh tests/test_hello.sh", "echo other")
    world.repo.push({".plans/1.tests.patch": edited}, "ploomy/issue-1")
    assert "git apply" not in run("handoff", "1").stdout
    assert not run("handoff", "1", "--tests").stdout
    refused = run("check", "1", "--run-tests")
    assert refused.returncode == 2 and "not known to be approved" in refused.stderr


def test_publishing_shows_the_tests_and_takes_them_along(world):
    world.repo.private = False
    issue, folder = world.repo.issue(title="Greet"), clone(world)
    assert world.command("plan", REQUEST, "--run-tests", cwd=folder).returncode == 0
    shown = world.command("publish", "acme/widgets#1", cwd=folder).stdout
    assert "+grep -q hello" in shown and "printed:\ngreet takes no name" in shown
    assert world.command("publish", "acme/widgets#1", "--yes", cwd=folder).returncode == 0
    sweep(world)
    assert "test_name.sh" in patch_on_branch(issue)
    assert "Reproduced" in world.posts(issue, "DONE")[0].body


@pytest.mark.parametrize(
    ("named", "setup", "status", "words"),
    [
        ("https://github.com/Acme/Widgets.git", "test -f app.py", "ok", "`setup` ran"),
        ("acme/*", "echo no such package; false", "warn", "no such package"),
        ("acme/widgets", "", "warn", "no `setup`"),
        ("acme/widgest", "", "warn", "cannot reach"),
    ],
)
def test_the_doctor_tries_it_all_with_no_model(world, named, setup, status, words):
    world.repo.push({CONFIG: f'setup = "{setup}"'})
    checks = json.loads(world.command("doctor", "--json", PLANNER_RUN_TESTS=named).stdout)["checks"]
    [found] = [each for each in checks if each["name"] == "tests"]
    assert found["status"] == status and words in found["detail"] and not world.clis.calls


def test_what_a_test_prints_cannot_steer_the_terminal(world, run, checkout):
    noisy = r"printf '\033]0;title\007\033[2J\377\000 takes no name'; exit 1"
    writes(world, FAILS | {"command": noisy})
    assert "Reproduced" in run("plan", REQUEST, "--run-tests").stderr
    checked = run("check", "--run-tests")
    assert checked.returncode == 1 and " takes no name" in checked.stdout
    assert not re.search("[\0\a\033]", checked.stdout + run("show").stdout)
