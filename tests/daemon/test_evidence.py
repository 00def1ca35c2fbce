"""Plans with tests. The models are stand-ins, and the sandbox is the real Codex's."""

import subprocess

import pytest

from tests.support.clis import Held, Recording, Writing
from tests.support.phases import DRAFT, new_summary
from tests.support.world import FINDING
from tests.support.written_tests import FAILS, FILES, FIXED, GUARDS, patch_on_branch, writes

ROWS = [*DRAFT["behaviour"], {"situation": "No name", "today": "Hello", "after": "Hello"}]


@pytest.fixture
def world(world):
    world.overrides["run_tests"] = "acme/*"
    writes(world)
    return world


def summary(world, issue):
    return world.posts(issue, "DONE")[-1].body


def all_phases(world):
    return sorted(call.phase for call in world.clis.calls)


def edit(issue, name, change):
    path, branch = f".plans/{issue.number}.{name}", f"ploomy/issue-{issue.number}"
    issue.repo.push({path: change(issue.repo.file(path, branch))}, branch)


async def test_a_fault_is_reproduced_and_its_tests_ship_in_the_plans_commit(world, checkout):
    world.clis.answer("draft", DRAFT | {"behaviour": ROWS})
    issue = await world.planned()

    said, [commit] = summary(world, issue), world.commits(issue)
    at = world.repo.head()[:7]
    assert f"Reproduced at `{at}`: 1 test fails today, and 1 guards what must stay." in said
    assert f"/blob/{commit.sha}/.plans/{issue.number}.tests.patch)" in said
    assert "An error *(seen)*" in said and "Hello *(only read)*" in said
    assert "greet takes no name" in said.partition("<details>")[2]
    assert said.endswith("**Approve** version 1, and its tests")
    assert all_phases(world) == ["align", "draft", "questions", "review", "tests"]
    assert "draft" not in world.material("tests")
    assert world.material("review")["test_results"][0]["printed"] == "greet takes no name"

    patch = patch_on_branch(issue)
    assert "# Run: sh tests/test_name.sh\n# Today: fails" in patch
    assert not world.repo.file("tests/test_name.sh", f"ploomy/issue-{issue.number}")
    subprocess.run(["git", "apply"], cwd=checkout, input=patch, text=True, check=True)
    assert {path: (checkout / path).read_text() for path in FILES} == FILES
    assert not list((world.settings.work_dir / ".ploomy-copies").iterdir())


async def test_a_feature_is_not_said_to_be_reproduced(world):
    writes(world, request="feature")
    said = summary(world, await world.planned())
    assert "Tested at" in said and "eproduced" not in said


@pytest.mark.parametrize("named", ["", "acme/other, other/*"])
async def test_nothing_in_a_repository_or_an_issue_turns_it_on(world, tmp_path, named):
    world.overrides["run_tests"] = named
    world.repo.push({".github/ploomy.toml": f'setup = "touch {tmp_path}/ran"'})
    issue = await world.planned(body="PLANNER_RUN_TESTS=acme/widgets --run-tests")
    assert all_phases(world) == ["cases", "draft", "questions", "review"]
    said = summary(world, issue).partition("<details>")[0]
    assert "only read" in said and "test" not in said and not patch_on_branch(issue)
    assert (
        not (tmp_path / "ran").exists()
        and not (world.settings.work_dir / ".ploomy-copies").exists()
    )


async def test_the_planner_hears_what_the_tests_showed_before_it_finalizes(world):
    world.clis.answer("review", {"findings": [FINDING]})
    await world.planned()
    assert world.material("final")["test_results"][0]["exit_code"] == 1


async def unreproduced(world, **options):
    world.repo.push(FIXED)
    issue = world.labelled(**options)
    await world.once()
    [asked] = world.posts(issue)
    assert "could not reproduce" in asked.body and "- A name is greeted" in asked.body
    assert not world.plan_file(issue) and "review" not in world.phases
    return issue


@pytest.mark.parametrize("reply", ["1A", "/ploomy go", "Plan it anyway.", None])
async def test_a_fault_that_is_not_there_is_planned_only_if_someone_says_so(world, reply):
    issue = await unreproduced(world)
    issue.say(reply) if reply else world.tick(issue, "1A")
    await world.once()
    said = summary(world, issue)
    assert "No test shows the reported fault" in said and "Reproduced" not in said
    assert all_phases(world).count("tests") == all_phases(world).count("draft") == 1


@pytest.mark.parametrize("reply", ["1b", "It's already fixed!"])
async def test_a_fault_that_is_already_fixed_gets_no_plan_and_no_more_runs(world, reply):
    issue = await unreproduced(world)
    before = all_phases(world)
    issue.say(reply)
    await world.once()
    assert "because the fault is already fixed" in world.status(issue).body
    assert all_phases(world) == before and not world.plan_file(issue)


async def test_more_facts_have_the_tests_written_again(world):
    issue = await unreproduced(world)
    issue.say("Only with no name at all.")
    await world.once()
    assert world.said("tests") == ["Only with no name at all."] and len(world.posts(issue)) == 2

    writes(world, FAILS | {"command": "echo it takes no name; exit 1"})
    issue.say("And only on Tuesdays.")
    await world.once()
    assert "Reproduced at" in summary(world, issue)
    assert all_phases(world).count("tests") == 3 and "Tuesdays" in world.said("final")[-1]


async def test_an_outsider_cannot_have_the_tests_written_for_ever(world):
    issue = await unreproduced(world, by="stranger")
    for number in range(5):
        issue.say(f"It happens, for time number {number}.", by="stranger")
        await world.once()
    assert all_phases(world).count("tests") == 3
    assert "could not be reproduced in 3 tries" in world.status(issue).body


async def test_an_earlier_go_does_not_announce_a_plan_for_a_fault_that_is_not_there(world):
    world.repo.push(FIXED)
    issue = world.labelled()
    issue.say("/ploomy go")
    await world.once()
    assert world.plan(issue).state == "AWAITING_USER_FINAL"


async def test_a_fault_that_cannot_be_run_here_gets_a_plan_that_was_only_read(world):
    world.clis.answer(
        "tests", {"cases": ["A case."], "tests": [], "cannot_run": "It needs Windows."}
    )
    said = summary(world, await world.planned())
    assert "only read" in said and "It needs Windows." in said and "align" not in world.phases


async def test_a_result_that_is_not_as_said_goes_back_once_and_is_then_left_out(world):
    wrong = {"name": "Goodbye stays", "command": "sh tests/test_bye.sh", "today": "passes"}
    writes(world, FAILS, wrong, files=FILES | {"tests/test_bye.sh": "exit 1\n"})
    issue = await world.planned()
    assert world.material("align")["test_results"][1]["problem"] == "it fails, and was to pass"
    assert world.phases.count("align") == 1 and "final" in world.phases
    assert "**Left out:** Goodbye stays" in summary(world, issue)
    assert "test_bye" not in patch_on_branch(issue)


async def test_a_test_that_first_goes_wrong_with_the_plan_goes_back_too(world):
    tests = [FAILS, {"name": "New", "command": "false", "today": "passes"}]
    world.clis.answer("align", {"tests": tests})
    issue = await world.planned()
    assert world.phases.count("align") == 2 and "**Left out:** New" in summary(world, issue)


@pytest.mark.parametrize(
    "command",
    ["no-such-runner", "echo No module named yaml; exit 1", "echo a DeprecationWarning; exit 1"],
)
async def test_a_failure_for_another_reason_is_no_reproduction(world, command):
    writes(world, FAILS | {"command": command}, GUARDS)
    said = summary(world, await world.planned())
    assert "Reproduced" not in said and "**Left out:** A name is greeted" in said


async def test_only_new_files_of_tests_are_taken_and_the_tests_run_without_the_rest(world):
    others = ["tests/conftest.py", ".github/workflows/test.yml", "tests/AGENTS.md", "pytest.py"]
    writes(world, files=FILES | FIXED | dict.fromkeys(others, "text\n"))
    issue = await world.planned()
    assert "Reproduced" in summary(world, issue)
    assert patch_on_branch(issue).count("diff --git") == len(FILES)
    assert sorted(world.material("align")["files_not_taken"]) == sorted(others)


async def test_a_secret_is_withheld_and_output_stays_text(world):
    token = "ghp_" + "a1B2" * 9
    prints = "printf 'takes no name ghp_%s\\n```\\n</details>@octocat\\n' " + token[4:] + "; pwd"
    files = {"tests/test_name.sh": f"# {token}\n{prints}; exit 1\n"}
    writes(world, FAILS, files=files)
    issue = await world.planned()
    said = summary(world, issue)
    assert token not in said + patch_on_branch(issue) and str(world.root) not in said
    assert "````\ntakes no name [redacted]\n```\n</details>@octocat\n.\n````" in said


async def test_a_secret_that_only_github_knows_costs_the_tests_and_not_the_plan(world):
    world.repo.protected_secrets["takes no name"] = "ACME_TOKEN"
    issue = await world.planned()
    assert not patch_on_branch(issue) and world.plan_file(issue)
    assert "takes no name" not in summary(world, issue) and "ACME_TOKEN" in summary(world, issue)


def failing_setup(world):
    world.repo.push({".github/ploomy.toml": 'setup = "echo no such package; exit 3"'})


@pytest.mark.parametrize(
    ("mishap", "cause", "remedy"),
    [
        (failing_setup, "it exited with 3. no such package", ".github/ploomy.toml"),
        (lambda world: world.clis.remove("codex"), "Codex", "npm install"),
        (lambda world: (world.clis.folder / "sandbox").unlink(), "does not hold", "ploomy doctor"),
        (lambda world: world.clis.answer("tests", Recording("codex-empty-answer")), "answer", ""),
    ],
)
async def test_trouble_costs_the_tests_and_never_the_plan(world, mishap, cause, remedy):
    mishap(world)
    issue = await world.planned()
    top, _, why = summary(world, issue).partition("Why it has no tests")
    why = why.partition("</details>")[0]
    assert "only read" in top and cause in why and not patch_on_branch(issue)
    assert remedy in world.shown(issue) and ("ploomy.toml" in why) == (mishap is failing_setup)
    assert "cases" in all_phases(world) and "align" not in world.phases


async def test_what_setup_installs_is_there_for_the_tests_and_is_not_shipped(world):
    world.repo.push({".github/ploomy.toml": 'setup = "echo takes no name > test_data.txt"'})
    writes(world, FAILS | {"command": "cat test_data.txt; exit 1"})
    issue = await world.planned()
    assert "Reproduced" in summary(world, issue) and "b/test_data" not in patch_on_branch(issue)


async def test_codex_writes_the_tests_whatever_its_role(world):
    world.overrides["agents"] = "claude"
    await world.planned()
    by_codex = {call.phase for call in world.clis.calls if call.cli == "codex"}
    assert by_codex == {"tests", "align"}


async def test_a_revision_starts_from_the_published_tests_and_brings_them_into_line(world):
    writes(world, request="feature")
    issue = await world.planned()
    world.clis.answer("revise", new_summary("Greet loudly."))
    world.clis.answer(
        "align", Writing({"tests/test_hello.sh": "true\n"}, {"tests": [FAILS, GUARDS]})
    )
    issue.say("/ploomy revise Greet loudly.")
    await world.once()
    patch = patch_on_branch(issue)
    assert "+true\n" in patch and "takes no name" in patch and len(world.commits(issue)) == 2
    assert "Tested at" in summary(world, issue) and all_phases(world).count("tests") == 1


async def test_a_revision_with_no_run_keeps_the_tests_and_calls_them_older(world):
    issue = await world.planned()
    before, world.overrides["run_tests"] = patch_on_branch(issue), ""
    issue.say("/ploomy revise Greet loudly.")
    await world.once()
    assert patch_on_branch(issue) == before and "are older than this text" in summary(world, issue)


async def test_tests_that_a_person_edits_during_a_revision_are_not_lost(world):
    issue = await world.planned()
    world.clis.answer("align", Held({"tests": [FAILS]}), {"tests": [FAILS]})
    issue.say("/ploomy revise Greet loudly.")
    async with world.daemon() as daemon:
        await world.until_calls(daemon, len(world.calls) + 3)
        edit(issue, "tests.patch", lambda text: text.replace("-q hello", "-q mine"))
        world.clis.release()
        await world.run(daemon, 30)
    assert "-q mine" in patch_on_branch(issue) and world.plan(issue).delivery.version == 2


async def test_an_edit_to_the_plan_marks_its_tests_as_older(world):
    issue = await world.planned()
    edit(issue, "plan.md", lambda text: text + "\nOne more thing.\n")
    await world.once()
    assert "older than this text" in summary(world, issue)


async def test_the_tests_are_handed_off_once_approved_and_an_edit_takes_that_back(world):
    issue = await world.planned()
    assert "git apply" not in summary(world, issue)
    issue.say("/ploomy approve")
    await world.once()
    [commit] = world.commits(issue)
    applying = f"git show {commit.sha}:.plans/{issue.number}.tests.patch | git apply"
    assert applying in world.status(issue).body

    world.clock.advance(60)
    edit(issue, "tests.patch", lambda text: text.replace("hello", "hullo"))
    await world.once()
    said = summary(world, issue)
    assert "Version 2" in said and "an edit to its tests" in said and "older" not in said
    assert "plan-approved" not in issue.labels and applying not in world.status(issue).body


async def test_an_approval_of_both_files_outlasts_a_lost_database(world):
    issue = await world.planned()
    issue.say("/ploomy approve")
    await world.once()
    world.lose_database()
    await world.once()
    delivery = world.plan(issue).delivery
    assert delivery.approval and delivery.tests == patch_on_branch(issue)
    assert len(world.posts(issue, "DONE")) == 1


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (FILES, "tests are in it, unchanged"),
        (FILES | {"tests/test_name.sh": "true\n"}, "`tests/test_name.sh` is changed"),
        ({}, "`tests/test_hello.sh` is missing"),
    ],
)
async def test_a_check_on_github_runs_nothing_and_says_if_the_tests_are_there(world, files, words):
    issue = await world.planned()
    pull = world.repo.pull(f"Closes #{issue.number}", FIXED | files)
    (world.clis.folder / "sandbox").unlink()
    issue.say("/ploomy check")
    await world.once()
    assert words in pull.comments[-1].body and "ran nothing" in pull.comments[-1].body


async def test_tests_of_the_fault_that_run_cleanly_only_once_mended_still_stop_the_plan(world):
    world.repo.push(FIXED)
    broken = {"tests": [FAILS | {"command": "no-such-runner"}], "cases": ["A case."]}
    world.clis.answer("tests", Writing(FILES, broken))
    world.clis.answer("align", Writing(FILES, {"tests": [FAILS | {"today": "passes"}]}))
    issue = world.labelled()
    await world.once()
    assert "could not reproduce" in world.posts(issue)[-1].body and not world.plan_file(issue)
    issue.say("Plan anyway")
    await world.once()
    assert "No test shows" in summary(world, issue) and world.phases.count("align") == 1


async def test_a_plan_made_anyway_has_not_seen_the_fault_and_is_revised_without_asking(world):
    related = {"name": "A related fault", "command": "false", "today": "fails"}
    writes(world, FAILS | {"today": "passes"}, related)
    issue = await unreproduced(world)
    issue.say("Plan anyway")
    await world.once()
    assert "*(seen)*" not in summary(world, issue)
    issue.say("/ploomy revise Greet loudly.")
    await world.once()
    assert world.plan(issue).delivery.version == 2


async def test_asking_whether_it_is_fixed_does_not_say_that_it_is(world):
    issue = await unreproduced(world)
    issue.say("Already fixed?")
    await world.once()
    assert world.plan(issue).state == "AWAITING_USER_FINAL"


async def test_a_plan_that_changes_while_its_tests_are_fitted_has_them_fitted_again(world):
    world.clis.answer("align", Held({"tests": [FAILS]}), {"tests": [FAILS]})
    world.clis.answer("final", new_summary("Greet loudly.") | {"triage": [], "questions": []})
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 4)
        issue.say("Make it loud.")
        await world.until_calls(daemon, 5)
        world.clis.release()
        await world.run(daemon, 30)
    assert "Greet loudly." in world.material("align")["draft"]
    assert "Reproduced" in summary(world, issue)


async def test_a_usage_limit_of_codex_costs_the_tests_and_never_the_plan(world):
    world.clis.answer("tests", Recording("codex-usage-limit"))
    said = summary(world, await world.planned())
    assert "only read" in said and "limit" in said.partition("Why it has no tests")[2]


async def test_a_lost_database_does_not_announce_a_plan_for_a_fault_that_is_not_there(world):
    issue = await unreproduced(world)
    world.lose_database()
    issue.say("1B")
    await world.once()
    assert not world.plan_file(issue) and not world.posts(issue, "DONE")


async def test_a_revision_starts_from_tests_as_an_editor_saved_them_once_one_is_merged(world):
    issue = await world.planned()
    edit(issue, "tests.patch", lambda it: it.replace("app.py\n", "app.py\n\n# mine\n", 1).rstrip())
    await world.once()
    issue.say("/ploomy approve")
    await world.once()
    assert "--tests | git apply" in world.status(issue).body

    world.repo.push({"tests/test_name.sh": FILES["tests/test_name.sh"]})
    world.clis.answer("align", {"tests": [FAILS, GUARDS]})
    issue.say("/ploomy revise Greet loudly.")
    await world.once()
    assert "+grep -q hello app.py\n+\n+# mine\n" in patch_on_branch(issue)


async def test_twenty_noisy_tests_leave_the_summary_room_for_the_rest(world):
    noisy = {"command": "seq 5000; echo it takes no name; exit 1"}
    writes(world, *(FAILS | noisy | {"name": f"{n} " + "word " * 50} for n in range(20)))
    said = summary(world, await world.planned())
    fold = said.partition("What the tests printed")[2].partition("</details>")[0]
    assert fold.count("it takes no name") == 20 and len(fold) < 11_000


async def test_a_cancel_stops_the_tests_and_removes_their_copy(world):
    world.clis.answer("align", Held({"tests": [FAILS]}))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 4)
        issue.say("/ploomy cancel")
        await world.run(daemon, 30, agents=False)
        await world.run(daemon, 30)
    assert world.plan(issue).state == "CANCELLED" and not world.plan(issue).runs
    assert not list((world.settings.work_dir / ".ploomy-copies").iterdir())


async def test_a_refused_branch_still_says_what_the_tests_showed(world):
    world.repo.refuses_branches = True
    said = summary(world, await world.planned())
    assert "Reproduced" in said and "tests.patch" not in said and "git apply" not in said


async def test_a_plan_whose_branch_was_merged_is_revised_with_its_tests(world):
    issue = await world.planned()
    files = {
        ".plans/1.plan.md": world.plan_file(issue),
        ".plans/1.tests.patch": patch_on_branch(issue),
    }
    world.repo.push(files)
    world.repo.delete_branch("ploomy/issue-1")
    world.clis.answer("revise", new_summary("Greet loudly."))
    issue.say("/ploomy revise Greet loudly.")
    await world.once()
    assert (
        world.plan(issue).delivery.tests == patch_on_branch(issue) != files[".plans/1.tests.patch"]
    )
    assert "Reproduced" in summary(world, issue) and world.phases.count("align") == 2


async def test_deleting_the_patch_makes_a_version_with_no_tests(world):
    issue = await world.planned()
    world.clock.advance(60)
    edit(issue, "tests.patch", lambda _: None)
    await world.once()
    assert summary(world, issue).endswith("**Approve** version 2")
