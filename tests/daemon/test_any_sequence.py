"""Random labels, replies, edits, faults and restarts, against the promises.

PLOOMY_SEQUENCES and PLOOMY_SEED make a long run of it.
"""

import asyncio
import logging
import math
import os
import re
from collections import Counter
from datetime import timedelta
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from ploomy.model.outcomes import Answered
from ploomy.model.plan import issue_key
from ploomy.model.states import AWAITING, UNDER_WAY
from ploomy.store.reader import Reader
from tests.support.simulation import MOODS, WORD, Simulation

PHASES = {"QUESTIONING", "DRAFTING", "REVIEWING", "FINALIZING"}
NEXT = {
    "HELD": {"PENDING", "AWAITING_USER", "DONE", "FAILED", "CANCELLED"},
    "PENDING": {*PHASES, "CANCELLED"},
    "QUESTIONING": {"AWAITING_USER", "DRAFTING", "FAILED", "CANCELLED"},
    "AWAITING_USER": {"QUESTIONING", "CANCELLED"},
    "DRAFTING": {"REVIEWING", "FAILED", "CANCELLED"},
    "REVIEWING": {"FINALIZING", "FAILED", "CANCELLED"},
    "FINALIZING": {"AWAITING_USER_FINAL", "DONE", "FAILED", "CANCELLED"},
    "AWAITING_USER_FINAL": {"FINALIZING", "CANCELLED"},
    "DONE": {"DRAFTING", "PENDING"},
    "FAILED": {"PENDING", "CANCELLED"},
    "CANCELLED": {"PENDING", "DONE"},
}
SHOWN = {"DONE": "Plan ready", "CANCELLED": "Stopped", "FAILED": "Failed"}
KEY = re.compile(r"<!-- PLOOMY_KEY: (\S+) -->")

ISSUES = st.sampled_from([0, 0, 0, 1])
# Often no time passes, so that several things are seen at once, as after sleep.
PAUSES = st.sampled_from([0, 6, 11, 11, 130, 4000])
WRITES = [("POST", "/comments$"), ("PUT", "/contents/"), ("POST", "/git/refs"), ("PATCH", "")]
WRITES += [("POST", "/(labels|pulls|replies|issues)$"), ("DELETE", "/labels/")]
FAULTS = st.tuples(
    st.sampled_from([*WRITES, ("GET", "/repos/")]),
    st.sampled_from([502, None]),
    st.booleans(),
    st.integers(1, 3),
)
DEEDS = [f"/ploomy {verb}" for verb in ("approve", "review", "review", "split", "check")]
DEEDS += ["check there", "line comment", "line comment", "approving review"]
DEEDS += ["push", "forced push", "late push", "tick approve", "dismiss", "reword"]
PATH, BRANCH = ".plans/1.plan.md", "ploomy/issue-1"
DEATHS = st.tuples(st.integers(0, 4), st.booleans())


class Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.loop = asyncio.Runner()
        self.errors = Errors()
        logging.getLogger("ploomy").addHandler(self.errors)
        self.sim = Simulation(Path(self.folder.name))
        self.sim.hub.after = lambda request: (self.check_summary(request), self.check_approval())
        self.issues = [self.sim.repo.issue(by="reporter") for _ in range(2)]
        self.words = (f"word{number}" for number in count())
        self.answers = []  # comments that must be heard
        self.unheard = {}  # a stranger's word, to the version that must not hear it
        self.faults = []
        self.lost_answers = []
        self.approvals = []  # for each that a person gave, the texts that had been announced
        self.unseen_approvals = []
        self.forgot = self.ended = False
        self.loop.run(self.sim.start())

    def plan(self, issue):
        return self.sim.store.plan(issue_key(self.sim.repo.id, issue.number))

    def ours(self, issue):
        return [each for each in issue.comments if each.author == self.sim.hub.bot_login]

    def wait(self, seconds):
        """A slow run lasts until the next longer pause, so that people act in every phase."""
        self.sim.clock.advance(1)
        for call in self.sim.agents.running if seconds > 10 else ():
            self.sim.agents.finish(call, self.sim.agents.mood)
        if seconds:
            self.loop.run(self.sim.pass_time(seconds))
            self.sim.clock.advance(1)

    @initialize(
        mood=st.sampled_from(MOODS[:3]),
        slow=st.sampled_from([True, True, False]),
        faults=st.lists(FAULTS, max_size=2),
        death=st.none() | DEATHS,
        pause=PAUSES,
    )
    def begin(self, mood, slow, faults, death, pause):
        self.sim.agents.mood, self.sim.agents.slow, self.sim.death = mood, slow, death
        for fault in faults:
            self.github_will_fail(fault)
        self.issues[0].label()
        self.wait(pause)

    @rule(n=ISSUES, by=st.sampled_from(["maintainer", "maintainer", "stranger"]), pause=PAUSES)
    def label(self, n, by, pause):
        self.issues[n].unlabel()
        self.issues[n].label(by=by)
        self.wait(pause)

    @rule(n=ISSUES, deed=st.sampled_from(["unlabel", "close", "reopen", "reopen"]), pause=PAUSES)
    def withdraw_or_reopen(self, n, deed, pause):
        getattr(self.issues[n], deed)()
        self.ended = True
        self.wait(pause)

    @rule(n=ISSUES, by=st.sampled_from(["maintainer", "reporter", "stranger"]), pause=PAUSES)
    def reply(self, n, by, pause):
        word, plan = next(self.words), self.plan(self.issues[n])
        comment = self.issues[n].say(word, by=by)
        if by != "stranger":
            self.answers.append(comment)
        elif plan and plan.state in UNDER_WAY:
            self.unheard[word] = plan.work.version
        self.wait(pause)

    @rule(n=ISSUES, pause=PAUSES)
    def correct_a_reply(self, n, pause):
        for comment in [each for each in self.issues[n].comments if each.author == "maintainer"][
            -1:
        ]:
            comment.edit(f"{comment.body} {next(self.words)}")
        self.wait(pause)

    @rule(
        n=ISSUES,
        verb=st.sampled_from(["plan", "go", "revise", "revise", "ask", "retry", "cancel", "what"]),
        by=st.sampled_from(["maintainer"] * 4 + ["reporter", "stranger"]),
        pause=PAUSES,
    )
    def command(self, n, verb, by, pause):
        self.issues[n].say(f"/ploomy {verb} {next(self.words)}", by=by)
        self.wait(pause)

    @rule(
        deeds=st.lists(st.sampled_from(DEEDS), min_size=1, max_size=3),
        fault=st.none() | FAULTS,
        death=st.none() | DEATHS,
        pause=PAUSES,
    )
    def act_on_the_plan(self, deeds, fault, death, pause):
        self.sim.death = death
        if fault:
            self.github_will_fail(fault)
        for deed in deeds:
            self.do(deed, next(self.words))
            self.wait(pause)

    def do(self, deed, word):
        issue, repo = self.issues[0], self.sim.repo
        own = [each for each in repo.pulls if each.is_on(BRANCH)]
        versions = [each for each in self.ours(issue) if "**Approve**" in each.body]
        if "approv" in deed:
            self.approvals.append({self.text_named(each.body, "VERSION") for each in versions})
        if deed.startswith("/"):
            issue.say(deed)
        elif deed.endswith("push"):
            self.push(deed, own)
        elif deed == "tick approve":
            for each in versions[-1:]:
                each.edit(each.body.replace("[ ] **Approve**", "[x] **Approve**"))
        elif deed == "reword":
            issue.edit(body="Reworded.", by="maintainer")
        elif deed == "dismiss":
            for each in (it for pull in own for it in pull.reviews if it.state == "APPROVED"):
                each.dismiss()
        elif deed == "check there":
            repo.pull("Closes #1", {"app.py": word}).say("/ploomy check")
        elif own and own[0].changes():
            comments = [(1, word)] * (deed == "line comment")
            own[0].review(state="COMMENTED" if comments else "APPROVED", comments=comments)

    def push(self, how, pulls):
        """A late one was committed an hour ago. A forced one takes the reviews along."""
        repo = self.sim.repo
        if not (text := repo.file(PATH, BRANCH)):
            return
        head, edited = repo.head(BRANCH), {PATH: f"{text}\nEdit {len(repo.pushes)}.\n"}
        if how == "late push":
            then = self.sim.hub.now() - timedelta(hours=1)
            made = repo.git.commit(head, edited, parents=[head], message=how, author="a", time=then)
            repo.move(f"refs/heads/{BRANCH}", made)
        else:
            repo.push(edited, BRANCH, force=how == "forced push", message=how)
        for review in (review for pull in pulls for review in pull.reviews):
            review.commit = repo.head(BRANCH) if how == "forced push" else review.commit

    def text_named(self, body, marker):
        git, found = self.sim.repo.git, re.search(rf"<!-- PLOOMY_{marker}: (\w+) -->", body)
        return found and git.read(git.find(found[1], PATH))

    def check_approval(self):
        """The text at the approved commit was announced before somebody's approval was given."""
        for comment in self.ours(self.issues[0]):
            text = self.text_named(comment.body, "APPROVED")
            if text and not any(text in announced for announced in self.approvals):
                self.unseen_approvals.append(text)

    @rule(n=ISSUES, box=st.sampled_from(["1A", "1B", "Go ahead"]), pause=PAUSES)
    def tick(self, n, box, pause):
        for comment in [each for each in self.ours(self.issues[n]) if "- [" in each.body][-1:]:
            comment.edit(comment.body.replace(f"[ ] **{box}", f"[x] **{box}"))
        self.wait(pause)

    @rule(n=ISSUES, what=st.sampled_from(["PLOOMY_STATUS", "AWAITING", "branch"]), pause=PAUSES)
    def delete_ours(self, n, what, pause):
        branch = f"ploomy/issue-{n + 1}"
        if what == "branch" and branch in self.sim.repo.branches():
            self.sim.repo.delete_branch(branch)
        for comment in [each for each in self.ours(self.issues[n]) if what in each.body[:90]][-1:]:
            comment.delete()
        self.wait(pause)

    @rule(change=st.sampled_from(["app.py", "NEWS", "pull", "rename"]), pause=PAUSES)
    def move_the_code(self, change, pause):
        repo, word = self.sim.repo, next(self.words)
        if change == "pull":
            repo.pull("Closes #1", {"app.py": word})
        elif change == "rename":
            repo.rename(f"name-{word[4:]}")
        else:
            repo.push({change: f"\n\n\ndef greet():\n    {word}\n"})
        self.wait(pause)

    @rule(mood=st.sampled_from(MOODS + MOODS[:2] * 2), slow=st.booleans(), pause=PAUSES)
    def agents_answer(self, mood, slow, pause):
        self.sim.agents.slow = slow
        for call in self.sim.agents.running:
            self.sim.agents.finish(call, mood)
        self.sim.agents.mood = mood
        self.wait(pause)

    @rule(fault=FAULTS)
    def github_will_fail(self, fault):
        request, status, applied, times = fault
        self.faults.append(self.sim.hub.fail(*request, status=status, applied=applied, times=times))

    @rule(trouble=st.sampled_from(["network", "limit", "tokens"]), pause=PAUSES)
    def github_has_trouble(self, trouble, pause):
        hub = self.sim.hub
        hub.offline = trouble == "network" and not hub.offline
        if trouble == "limit":
            hub.limit("secondary", 60)
        if trouble == "tokens":
            hub.revoke_tokens()
        self.wait(pause)

    @rule(death=DEATHS)
    def will_be_killed_at_a_write(self, death):
        self.sim.death = death

    @rule(how=st.sampled_from(["stop", "kill", "kill", "kill", "forget"]), pause=PAUSES)
    def restart(self, how, pause):
        self.loop.run(self.sim.stop(killed=how != "stop"))
        if how == "forget":
            self.check_transitions()
            self.forgot = True
            for file in Path(self.folder.name).glob("state.db*"):
                file.unlink()
        death, self.sim.death = self.sim.death, None
        self.loop.run(self.sim.start())
        self.sim.death = death
        self.wait(pause)

    def check_summary(self, request):
        """Called by the stand-in after each request."""
        issue = next(
            (i for i in self.issues if request.path.endswith(f"/{i.number}/comments")), None
        )
        if not (issue and request.method == "POST" and self.ours(issue)):
            return
        summary = self.ours(issue)[-1].body
        plan = self.sim.repo.file(f".plans/{issue.number}.plan.md", f"ploomy/issue-{issue.number}")
        key = KEY.search(summary)[1]
        if key.endswith("-summary") and "is ready" in summary and key in str(request.body):
            # An author's reply from before pick-up is frozen, but only maintainers edit here.
            said = " ".join(each.body for each in self.answers if each in issue.comments)
            if plan is None:
                self.lost_answers.append("the summary links no file")
            elif "is not in the plan yet" not in summary:
                self.lost_answers += set(WORD.findall(said)) - set(WORD.findall(plan))

    @invariant()
    def nothing_is_lost_or_unexpected(self):
        assert self.lost_answers == self.unseen_approvals == []
        assert self.errors.lines == []

    @invariant()
    def nothing_is_posted_twice(self):
        for issue in self.issues:
            keys = Counter(KEY.search(each.body)[1] for each in self.ours(issue))
            assert set(keys.values()) <= {1}, keys
            branch = f"ploomy/issue-{issue.number}"
            if branch in self.sim.repo.branches() and not self.forgot:
                versions = [it for _, it in self.sim.repo.commits(branch) if "push" not in it]
                assert len(versions) == len(set(versions))

    @invariant()
    def nothing_is_made_or_approved_twice(self):
        repo, bot, issue = self.sim.repo, self.sim.hub.bot_login, self.issues[0]
        made = [each for each in repo.issues.values() if each.author == bot]
        assert sum(not each.is_pull for each in made) <= 1  # the plan has one step
        assert sum(each.is_pull and each.state == "open" for each in made) <= 1
        for pull in repo.pulls:
            assert len(self.ours(pull)) <= 1
            assert all(len(thread.replies) <= 1 for thread in pull.threads)
        assert len(issue.labellers("plan-approved")) <= len(self.approvals)

    @invariant()
    def no_finished_run_is_paid_for_again(self):
        finished = Counter(
            (call.key, call.version, call.prompt)
            for call in self.sim.agents.calls.values()
            if "change" not in call.material  # two pull requests may be alike
            and call.report
            and isinstance(call.report.outcome, Answered)
        )
        assert self.forgot or set(finished.values()) <= {1}
        assert len(self.sim.agents.running) <= self.sim.settings.concurrency

    @invariant()
    def strangers_are_not_heard_and_a_revision_runs_once(self):
        revised_in = {}
        for call in self.sim.agents.calls.values() if not self.forgot else ():
            assert all(self.unheard.get(word) != call.version for word in WORD.findall(call.prompt))
            for change in call.material.get("requested_changes", ()):
                assert (
                    revised_in.setdefault(WORD.findall(change)[0] + change[:4], call.version)
                    == call.version
                )

    def check_transitions(self):
        entries = Reader(self.sim.settings.db_path).entries(0, 100_000)
        for key in {entry.plan_key for entry in entries}:
            states = [e.card.state for e in entries if e.plan_key == key and e.kind == "state"]
            for before, after in pairwise(states):
                assert after in NEXT[before] or before == after == "HELD", states

    def calm_down(self):
        sim = self.sim
        sim.hub.offline, sim.death, sim.agents.slow, sim.agents.mood = False, None, False, "plain"
        for fault in self.faults:
            fault.times = 0
        for _ in range(8):
            self.wait(310)

    def check_at_rest(self, issue):
        """Every plan has finished, or says what it waits for."""
        plan = self.plan(issue)
        if plan is None or plan.state == "HELD":
            labelled = "plan-request" in issue.label_names and issue.state == "open"
            assert not (labelled and issue.labellers("plan-request")[-1] == "maintainer")
            return
        capped = plan.hold is not None and plan.hold.kind == "plan-cap"
        gave_up = plan.failure is not None and plan.failure.sweeps_left is None
        assert plan.state in {"DONE", "CANCELLED", *AWAITING} or gave_up or capped, plan
        assert not (plan.runs or plan.outbox.due or (plan.inbox.jobs and not capped)), plan
        assert issue.state == "open" or plan.state not in UNDER_WAY
        if plan.followed and issue.number == 1:
            self.check_what_was_asked_for(issue, plan)
        if plan.state in AWAITING:
            asked = plan.outbox.sent[plan.open_round.key].id
            assert not any(each.id > asked for each in self.answers if each in issue.comments)
        for status in (each.body for each in self.ours(issue) if "PLOOMY_STATUS" in each.body):
            assert capped or SHOWN.get(plan.state, "Waiting for your answer") in status.replace(
                "**Approved", "Plan ready"
            )
            if plan.followed and plan.delivery.commit:
                then = self.sim.repo.git.find(plan.delivery.commit, "app.py")
                now = self.sim.repo.git.find(self.sim.repo.head(), "app.py")
                verified = plan.delivery.files[0].blob is not None
                assert ("may be stale" in status) == (verified and then != now)
                pulls = issue.number == 1 and any(
                    p.body == "Closes #1" for p in self.sim.repo.pulls
                )
                assert ("Pull request" in status) == pulls

    def check_what_was_asked_for(self, issue, plan):
        assert ("plan-approved" in issue.label_names) == bool(plan.delivery.approval)
        for pull in self.sim.repo.pulls if plan.state == "DONE" and not plan.hold else ():
            cancelled = any("/ploomy cancel" in each.body for each in issue.comments)
            undisturbed = (
                not (cancelled or self.ended) and len(issue.labellers("plan-request")) == 1
            )
            if pull.state == "open" and undisturbed:
                assert all(thread.replies for thread in pull.threads)

    def teardown(self):
        try:
            self.calm_down()
            self.check_transitions()
            for issue in self.issues:
                self.check_at_rest(issue)
            self.nothing_is_lost_or_unexpected()
            self.nothing_is_posted_twice()
            self.nothing_is_made_or_approved_twice()
            self.no_finished_run_is_paid_for_again()
            self.strangers_are_not_heard_and_a_revision_runs_once()
        finally:
            self.loop.run(self.sim.stop(killed=True))
            self.loop.close()
            logging.getLogger("ploomy").removeHandler(self.errors)
            self.folder.cleanup()


class OnceDelivered(AnySequence):
    """Few sequences get as far as a delivered plan by themselves."""

    @initialize(
        deeds=st.permutations(sorted(set(DEEDS))),
        fault=FAULTS,
        death=st.tuples(st.integers(0, 20), st.booleans()),
        pause=st.sampled_from([130, 0]),
    )
    def begin(self, deeds, fault, death, pause):
        self.issues[0].label()
        self.wait(130)
        self.act_on_the_plan(["/ploomy review"], fault, death, 130)
        self.act_on_the_plan(deeds, None, self.sim.death, pause)


@pytest.mark.parametrize(
    ("machine", "share", "steps"), [(AnySequence, 1, 20), (OnceDelivered, 0.2, 5)]
)
def test_whatever_happens_nothing_is_lost_doubled_or_paid_for_twice(machine, share, steps):
    settings = hypothesis.settings(
        max_examples=math.ceil(share * int(os.environ.get("PLOOMY_SEQUENCES", 20))),
        stateful_step_count=steps,
        derandomize=False,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate],  # a sequence is short, and shrinking one takes minutes
    )
    seeded = hypothesis.seed(int(os.environ.get("PLOOMY_SEED", 1)))(lambda: machine())
    run_state_machine_as_test(seeded, settings=settings)
