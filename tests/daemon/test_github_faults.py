import json
from collections import Counter

import pytest

from tests.support.clis import Held
from tests.support.github import Submodule
from tests.support.phases import DRAFT
from tests.support.world import ASKS, FILES, READY


def assert_delivered_once(world, issue):
    assert len(world.posts(issue, "DONE")) == len(world.commits(issue)) == 1
    assert "Plan ready" in world.status(issue).body


@pytest.mark.parametrize("status", [502, None])
@pytest.mark.parametrize("applied", [True, False])
async def test_every_write_may_fail_before_or_after_it_is_applied(world, status, applied):
    failed = set()

    def fail_each_write_once(request):
        # Each try names a new commit for the branch.
        write = (request.method, request.path, "/refs" in request.path or str(request.body))
        if request.method != "GET" and write not in failed:
            failed.add(write)
            world.hub.fail(request.method, request.path, status=status, applied=applied)

    world.hub.before = fail_each_write_once
    world.clis.answer("questions", ASKS)
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 90, beat=1)
        command = issue.say("/ploomy go")
        await world.run(daemon, 120, beat=1)
    assert_delivered_once(world, issue)
    assert len(world.posts(issue)) == 2
    assert command.reactions == ["+1"]
    assert world.phases == ["questions", "draft", "review"]


async def test_a_comment_between_the_commit_and_a_lost_answer_makes_no_second_commit(world):
    issue = world.labelled()
    world.hub.fail("POST", "/git/refs", applied=True)
    world.hub.after = lambda request: request.path.endswith("/refs") and issue.say("One more.")
    await world.once()
    assert_delivered_once(world, issue)
    assert "is not in the plan yet" in world.posts(issue)[0].body


@pytest.mark.parametrize(
    ("kind", "retry_after"), [("primary", False), ("secondary", True), ("secondary", False)]
)
async def test_a_rate_limit_is_waited_out_in_silence(world, kind, retry_after):
    issue = await world.asked()
    async with world.daemon() as daemon:
        await world.run(daemon, 1)
        world.hub.limit(kind, 55, retry_after)
        issue.say("1A")
        await world.run(daemon, 50)
        assert sum(each.status == 403 for each in world.hub.requests) == 1
        with world.store() as store:
            assert "rate limit" in store.pauses()["github"].hold.cause
        await world.run(daemon, 30)
    assert_delivered_once(world, issue)


async def test_a_token_revoked_early_is_replaced(world):
    async with world.daemon() as daemon:
        await world.run(daemon, 1)
        world.hub.revoke_tokens()
        issue = world.labelled()
        await world.run(daemon, 25)
    assert_delivered_once(world, issue)


@pytest.mark.parametrize("skew", [-7200, 7200])
async def test_a_wrong_clock_does_not_lock_the_app_out(world, skew):
    world.hub.skew = skew
    issue = await world.asked()
    issue.say("1A")
    await world.once()
    assert_delivered_once(world, issue)


async def test_an_hour_offline_loses_no_finished_run_and_spends_no_retry(world):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        world.hub.offline = True
        world.clis.release()
        await world.run(daemon, 3600, beat=30)
        assert world.plan(issue).hold.kind == "github"
        world.hub.offline = False
        await world.run(daemon, 330, beat=10)
    assert_delivered_once(world, issue)
    assert world.phases == ["questions", "draft", "review"]
    assert "FAILED" not in world.states(issue)


async def test_a_branch_deleted_while_the_summary_was_held_up_is_made_again(world):
    world.clis.answer("review", Held({"findings": []}))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 3)
        world.hub.fail("POST", "/comments$", status=502)
        world.clis.release()
        await world.run(daemon, 1)
        world.repo.delete_branch("ploomy/issue-1")
        await world.run(daemon, 30, beat=10)
    assert_delivered_once(world, issue)


async def test_a_daemon_that_starts_offline_begins_when_the_network_does(world):
    issue = world.labelled()
    world.hub.offline = True
    async with world.daemon() as daemon:
        await world.run(daemon, 20)
        world.hub.offline = False
        await world.run(daemon, 45)
    assert_delivered_once(world, issue)


@pytest.mark.parametrize("hours", [9, -1])
async def test_after_sleep_or_a_clock_set_back_the_answer_is_found_at_once(world, hours):
    issue = await world.asked()
    async with world.daemon() as daemon:
        await world.run(daemon, 1)
        issue.say("1A")
        world.clock.advance(hours * 3600)
        await world.run(daemon, 1)
    assert len(world.posts(issue, "DONE")) == 1


async def test_one_bad_repository_or_installation_holds_back_no_other(world):
    broken = world.labelled(repo=world.hub.repo("acme/broken", files=FILES))
    suspended = world.labelled(repo=world.hub.repo("maintainer/suspended", files=FILES))
    fault = world.hub.fail("*", "/broken/", times=10_000)
    suspended.repo.installation.suspended = True
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 15)
        assert_delivered_once(world, issue)
        fault.times, suspended.repo.installation.suspended = 0, False
        await world.run(daemon, 130, beat=2)
    assert_delivered_once(world, broken)
    assert_delivered_once(world, suspended)


@pytest.mark.parametrize("change", ["rename", "rename and reuse", "default branch"])
async def test_a_repository_that_changes_mid_run_gets_its_plan(world, change):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        if change == "default branch":
            world.repo.default_branch = "trunk"
        else:
            world.repo.rename("gadgets")
        if change == "rename and reuse":
            other = world.hub.repo("acme/widgets").issue()
        world.clis.release()
        await world.run(daemon, 15)
    assert_delivered_once(world, issue)
    assert world.plan(issue).origin.repo == world.repo.full_name
    assert len(world.posts(issue)) == 1
    assert change != "rename and reuse" or not other.comments


@pytest.mark.parametrize("change", ["archived", "removed", "suspended"])
async def test_a_repository_out_of_reach_pauses_its_plan_and_says_why(world, change):
    def set_it(on):
        world.repo.archived = on and change == "archived"
        world.repo.installation.suspended = on and change == "suspended"
        world.repo.uninstall() if on and change == "removed" else world.repo.reinstall()

    issue = await world.asked()
    async with world.daemon() as daemon:
        await world.run(daemon, 1)
        set_it(True)
        await world.run(daemon, 300, beat=5)
        assert ("not installed" if change == "removed" else change) in world.plan(issue).hold.cause
        set_it(False)
        issue.say("1A")
        await world.run(daemon, 300, beat=5)
    assert_delivered_once(world, issue)


async def test_an_empty_repository_waits_for_its_first_commit(world):
    issue = world.labelled(repo=world.hub.repo("acme/empty", empty=True))
    await world.once()
    assert "no commits" in world.status(issue).body
    issue.repo.push(FILES)
    await world.once()
    assert_delivered_once(world, issue)


async def test_lfs_and_a_broken_submodule_do_not_matter(world):
    world.repo.push(
        {
            ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
            "big.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{0:064}\nsize 9\n",
            ".gitmodules": "[submodule",
            "vendor": Submodule("1" * 40),
        }
    )
    assert_delivered_once(world, await world.planned())


async def test_nothing_is_spent_on_a_locked_issue_until_it_is_unlocked(world):
    issue = world.labelled()
    issue.locked = True
    await world.once()
    assert world.phases == []
    assert "locked" in world.plan(issue).hold.cause
    issue.locked = False
    world.clock.advance(30)
    await world.once()
    assert_delivered_once(world, issue)


async def test_deleted_questions_and_status_come_back_but_a_deleted_summary_does_not(world):
    issue = await world.asked()
    world.status(issue).delete()
    world.posts(issue)[0].delete()
    await world.once()
    assert f"issuecomment-{world.posts(issue)[0].id}" in world.status(issue).body
    world.tick(issue, "1A")
    await world.once()
    world.posts(issue, "DONE")[0].delete()
    await world.once()
    assert world.posts(issue, "DONE") == []
    assert world.phases == ["questions", "questions", "draft", "review"]


@pytest.mark.parametrize("obstacle", ["ruleset", "permission", "branch `ploomy`"])
async def test_a_refused_branch_puts_the_whole_plan_in_comments(world, obstacle):
    world.repo.refuses_branches = obstacle == "ruleset"
    if obstacle == "permission":
        world.repo.installation.permissions["contents"] = "read"
    if obstacle == "branch `ploomy`":
        world.repo.push({"NEWS": ""}, "ploomy")
    paragraphs = [f"Paragraph {number}. " + "word " * 200 + "end." for number in range(70)]
    world.clis.answer("draft", DRAFT | {"plan": "\n\n".join(paragraphs)})
    issue = await world.planned()
    *parts, summary = world.posts(issue)
    assert len(parts) == 2
    assert all(paragraph in parts[0].body + parts[1].body for paragraph in paragraphs)
    assert "could not go on the branch" in summary.body
    blamed = [each for each in ("ruleset", "permission", "branch `ploomy`") if each in summary.body]
    assert blamed == [obstacle]
    assert "ploomy/issue-1" not in world.repo.branches()


async def test_many_paused_plans_do_not_all_keep_reading_their_issues(world):
    world.clis.logged_out("claude")
    issues = [world.labelled() for _ in range(8)]
    async with world.daemon() as daemon:
        await world.run(daemon, 30, beat=5)
        before = len(world.hub.requests)
        await world.run(daemon, 300, beat=50)
    assert all(len(world.posts(issue)) == 1 for issue in issues)
    assert len({each.path for each in world.hub.requests[before:] if "/events" in each.path}) <= 3


async def test_an_idle_daemon_pays_for_nothing_and_says_nothing(world, caplog):
    await world.planned()
    await world.asked()
    world.clis.answer("questions", READY)
    async with world.daemon() as daemon:
        await world.run(daemon, 130, beat=5)
        before = len(world.hub.requests)
        with caplog.at_level("INFO", "ploomy"):
            caplog.clear()
            await world.run(daemon, 300, beat=5)
    idle = world.hub.requests[before:]
    assert len(idle) > 80
    assert {each.status for each in idle} == {304}
    assert caplog.text == ""


async def test_with_fast_polling_off_a_tick_is_found_by_the_sweep(world):
    world.overrides["fast_poll"] = False
    issue = await world.asked()
    async with world.daemon() as daemon:
        await world.run(daemon, 5)
        before = len(world.hub.requests)
        world.tick(issue, "1A")
        await world.run(daemon, 110, beat=5)
        assert len(world.hub.requests) == before
        await world.run(daemon, 20)
    assert world.plan_file(issue)


async def test_a_comment_that_lands_seconds_after_its_502_is_not_sent_again(world):
    issue, late = world.labelled(), []

    def lose_the_summary(request):
        if "STATE: DONE" in str(request.body) and not late:
            late.append(json.loads(request.body)["body"])
            world.hub.fail("POST", "/comments$")

    world.hub.before = lose_the_summary
    async with world.daemon() as daemon:
        await world.run(daemon, 3)
    async with world.daemon() as daemon:
        await world.run(daemon, 6)
        issue.say(late[0], by=world.hub.bot_login)
        await world.run(daemon, 20)
    assert_delivered_once(world, issue)


async def test_a_new_commit_or_branch_that_github_does_not_show_at_once_is_no_refusal(world):
    world.hub.fail("POST", "/git/refs", status=422, message="Object does not exist")
    issue = await world.planned()
    world.hub.fail("PUT", "/contents/", status=404, message="Branch ploomy/issue-1 not found")
    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert len(world.commits(issue)) == 2


async def test_a_command_is_heard_when_the_comments_lag_behind_the_issue(world):
    issue = await world.planned()
    command, hidden = issue.say("/ploomy help"), []

    def hide_once(request):
        if request.path.endswith("/1/comments") and not hidden:
            hidden.append(issue.comments.pop())

    def show_again(request):
        if request.path.endswith("/1/comments") and command not in issue.comments:
            issue.comments.append(command)

    world.hub.before, world.hub.after = hide_once, show_again
    async with world.daemon() as daemon:
        await world.run(daemon, 15, beat=3)
    assert command.reactions == ["+1"]


@pytest.mark.parametrize("stopped_at", ["trees", "commits", "refs"])
async def test_a_commit_goes_on_from_the_request_that_failed(world, stopped_at):
    world.hub.fail("POST", f"/git/{stopped_at}", times=2)
    issue = world.labelled()
    await world.once()
    assert_delivered_once(world, issue)
    made = Counter(
        each.path.partition("/git/")[2] for each in world.writes() if "/git/" in each.path
    )
    assert made == dict.fromkeys(("blobs", "trees", "commits", "refs"), 1) | {stopped_at: 3}
