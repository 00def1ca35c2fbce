"""A database that the second release wrote opens whole, and its plans go on.

release_2.sql.gz is a dump of what commit cc1a685 stored against the stand-ins, and
release_2.json.gz is what GitHub then held. Each plan's title says where it stood. One that "owes"
something was stopped just before that write, and "posted in doubt" just after a comment that
GitHub took but answered with a 502. Three more plans were made in a terminal, where a question
about "revised" was asked too.
"""

import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ploomy.model.states import State
from tests.store.release_2_github import restore
from tests.store.test_release_1 import texts
from tests.support.checkout import git, ploomy
from tests.support.phases import DRAFT, edits
from tests.support.world import FILES

HERE = Path(__file__).parent
DUMP = gzip.decompress((HERE / "release_2.sql.gz").read_bytes()).decode()
HELD = json.loads(gzip.decompress((HERE / "release_2.json.gz").read_bytes()))
NO_CAPS = {"PLANNER_MAX_DAILY_RUNS": "1000", "PLANNER_MAX_DAILY_USD": "1000"}
READY = "is ready"
# Words from each comment that an issue is still to get.
TO_COME = {
    "owes a reminder": ["has waited three days"],
    "owes replies": [
        "GitHub refused that: Validation Failed",
        "`/ploomy help` shows this list",
        "Start a line with `/ploomy approve`",
        "I don't know that command",
        "Nothing here has failed",
        "Put the question after the command",
        "Which pull request?",
    ],
    "owes a link": ["[Review the plan by line]"],
    "owes an explanation": ["The default keeps present callers working."],
    "owes an apology": ["I could not answer that. Claude did not answer"],
    "owes a failure": ["I could not finish this plan.** Claude did not answer"],
    "owes a pull request": ["[Review the plan by line]"],
    "owes a step": ["Each step is now an issue"],
    "owes the list of steps": ["Each step is now an issue"],
    "owes word of a secret": ["Door Password", READY],
    **dict.fromkeys(
        ["owes a file", "pending", "questioning", "drafting", "reviewing", "finalizing"], (READY,)
    ),
}


@pytest.fixture
def issues(world):
    world.overrides = {"max_daily_runs": 1000, "max_daily_usd": 1000}
    world.settings.home.mkdir()
    with closing(sqlite3.connect(world.settings.db_path)) as db:
        db.executescript(DUMP)
    restore(world.repo, HELD)
    return {each.title: each for each in world.repo.issues.values() if each.labels}


def dumped(query):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(DUMP)
        return db.execute(query).fetchall()


def stored_plans():
    return {key: json.loads(record) for key, record in dumped("SELECT key, record FROM plans")}


def terminal_plan(title):
    return next(key for key, it in stored_plans().items() if it["origin"].get("title") == title)


async def go_on(world):
    async with world.daemon() as daemon:
        await world.run(daemon, 240, beat=20)


def test_every_plan_opens_with_its_state_texts_versions_cost_and_approval(world, issues):
    before = stored_plans()
    for key in [key for key in before if key.startswith("aside-")]:  # a terminal's questions
        before[key.removeprefix("aside-")]["total_cost"] += before.pop(key)["total_cost"]
    assert {each.get("state", "HELD") for each in before.values()} == set(State)
    with world.store() as store:
        for key, old in before.items():
            new = store.plan(key)
            assert (new.state, new.total_cost) == (old["state"], old["total_cost"])
            if delivered := old["delivery"]:
                assert new.delivery.texts == {
                    **{int(version): text for version, text in delivered["earlier"].items()},
                    delivered["version"]: delivered["text"],
                }
                (delivered["approval"] or {}).pop("noted_at", None)  # it only timed a retry
            kept = texts([old[part] for part in ("origin", "work", "delivery", "failure")])
            assert kept - texts(new.model_dump(mode="json")) == set()
    assert world.reader.set_aside(datetime(2000, 1, 1, tzinfo=UTC)) == []
    approval = world.reader.find(f"acme/widgets#{issues['approved'].number}").approval
    branch = f"ploomy/issue-{issues['approved'].number}"
    assert (approval.by, approval.commit) == ("maintainer", world.repo.head(branch))


def test_every_run_and_event_is_still_listed(world, issues):
    events = map(json.loads, world.command("events", "--after", "0", "--json").stdout.splitlines())
    assert [(each["id"], each["kind"]) for each in events] == dumped(
        "SELECT id, kind FROM journal ORDER BY id"
    )
    keys = [key for key in stored_plans() if not key.startswith("aside-")]
    runs = [each for key in keys for each in world.reader.runs_of(key)]
    assert [(len(runs), sum(each.cost or 0 for each in runs))] == dumped(
        "SELECT count(*), sum(cost) FROM runs"
    )
    shown = world.command("show", f"acme/widgets#{issues['revised'].number}").stdout
    assert "explaining" in shown


async def test_what_was_owed_arrives_once_and_unfinished_plans_finish(world, issues):
    repo, ours = world.repo, world.hub.bot_login
    posted = {title: len(world.posts(each)) for title, each in issues.items()}
    commits = {title: len(world.commits(each)) for title, each in issues.items()}
    for _ in range(2):
        await go_on(world)

    for title, issue in issues.items():
        new, wanted = world.posts(issue)[posted[title] :], TO_COME.get(title, ())
        assert len(new) == len(wanted), (title, new)
        assert [words for words in wanted if not any(words in it.body for it in new)] == []
        assert len(world.commits(issue)) == commits[title] + (READY in wanted), title
        assert sum("<!-- PLOOMY_STATUS -->" in each.body for each in issue.comments) <= 1
    assert Counter(world.phases) == {"questions": 2, "draft": 3, "review": 4, "final": 2}

    commands = [each for each in repo.comments.values() if each.body == "/ploomy approve"]
    assert [len(each.reactions) for each in commands] == [1, 1, 1]
    for title in ("approved", "owes a reaction", "owes a label's removal"):
        assert issues[title].labellers("plan-approved").count(ours) == 1
        assert issues[title].label_names == ["plan-request", "plan-approved"]
        assert "**Approved** by `maintainer`" in world.status(issues[title]).body
    for title in ("split", "owes a step", "owes the list of steps"):
        steps = issues[title].children
        assert [each.title for each in steps] == ["Add the parameter", "Say so in the README"]
        assert "Show a greeting by name." in steps[1].body
        assert all(f"#{each.number}" in world.posts(issues[title])[-1].body for each in steps)
    for title in ("under line review", "owes a link", "owes a pull request"):
        [pull] = [it for it in repo.pulls if it.branch == f"ploomy/issue-{issues[title].number}"]
        assert any(f"/pull/{pull.number}/files" in it.body for it in world.posts(issues[title]))
    for title in ("checked", "owes a check"):
        [pull] = [each for each in repo.pulls if each.body == f"Closes #{issues[title].number}"]
        [comment] = pull.comments
        assert "1 of 2 steps done" in comment.body and "The README is as it was." in comment.body


async def test_people_take_up_each_plan_where_they_left_it(world, issues):
    world.clis.answer("revise", edits(("## Why\n\n", "## Why\n\nVersion three. ")))
    words = {
        "awaiting an answer": "1B",
        "awaiting a last answer": "1A",
        "failed": "/ploomy retry",
        "held": "/ploomy plan",
        "cancelled": "/ploomy plan",
        "revised": "/ploomy revise Shorter still.",
    }
    for title, said in words.items():
        issues[title].say(said)
    issues["checked"].say("/ploomy check")
    pull = world.repo.pulls[0]
    pull.review(body="One more thing.", comments=[(5, "And this.")])
    await go_on(world)

    assert [len(world.posts(issues[title], "DONE")) for title in words] == [1, 1, 1, 1, 1, 3]
    for title in ("revised", "under line review"):
        assert "version 3" in world.plan_file(issues[title])
    assert [len(each.replies) for each in pull.threads] == [1, 1]
    assert "check" not in world.phases


async def test_a_posted_question_keeps_its_number_and_the_plans_choices_run_on(world, issues):
    world.clis.answer("draft", DRAFT | {"assumptions": ["Plain."], "alternatives": ["Shout."]})
    issues["awaiting an answer"].say("1B")
    await go_on(world)
    file = world.plan_file(issues["awaiting an answer"])
    assert "- **2A** Plain." in file and "- **1B** Should the name be required? Required." in file


def test_a_terminals_plans_are_read_and_go_on(world, issues, tmp_path, monkeypatch):
    checkout = tmp_path / "widgets"
    checkout.mkdir()
    for name, text in FILES.items():
        (checkout / name).write_text(text)
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2027-01-01T00:00:00Z")  # to get the commit that was planned on
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        git(checkout, *arguments)

    def run(*arguments):
        done = ploomy(world, checkout, *arguments, **NO_CAPS)
        assert done.returncode == 0, done.stderr
        return done.stdout

    edited = terminal_plan("Edited by hand")
    assert "Version two." not in run("read", edited, "--version", "1")
    assert "Version two." in run("read", edited, "--version", "2")
    assert "My own note." in run("handoff", edited)
    assert "Version 4" in run("revise", edited, "Shorter still.")
    assert world.material("revise")["draft"].endswith("My own note.\n")
    assert "keeps present callers" in run("ask", terminal_plan("Asked about"), "And why not?")


def test_a_review_still_says_why_claude_stood_in_for_codex(world, issues):
    why, key = "Codex is signed out.", terminal_plan("revised")
    record = stored_plans()[key]
    for review in (record["work"]["review"], *record["delivery"].get("reviews", ())):
        review |= {"by": "claude", "why_not_codex": why}
    trouble = {"cause": why, "since": "2027-01-04T09:00:00Z", "lasting": True}
    record["work"]["tries"]["codex"] = trouble
    with closing(sqlite3.connect(world.settings.db_path)) as db, db:
        db.execute("UPDATE plans SET record = ? WHERE key = ?", (json.dumps(record), key))
    with world.store() as store:
        work = store.plan(key).work
    assert work.review.stand_in_reason == why and work.review.planner == work.review.by
    assert (work.tries.reviewer.agent, work.tries.reviewer.cause) == ("codex", why)
