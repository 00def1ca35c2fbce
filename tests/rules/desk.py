"""The rules alone: `decide` and `apply` in a loop, with an issue and agents that are plain values."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from ploomy.agents.prompting import build_prompt
from ploomy.citations.check import check_plan
from ploomy.comments.rendering import comment as render_comment
from ploomy.model import results, steps
from ploomy.model.outcomes import Answered, Interrupted, Paused, Report
from ploomy.model.pauses import extend
from ploomy.model.plan import Origin, Plan
from ploomy.model.pulls import Pulls
from ploomy.model.repo_config import RepoConfig
from ploomy.model.roles import Roles
from ploomy.model.thread import Comment, Edit, Labelling, Role, Source, Thread, Tick
from ploomy.model.work import Materials, Published
from ploomy.rules.apply import apply
from ploomy.rules.decide import decide
from ploomy.rules.jobs import KINDS
from ploomy.rules.sending import after_result
from ploomy.text.filter import Filter
from ploomy.text.manuscript import to_file
from ploomy.text.markers import read_ours
from ploomy.text.replies.read import read_reply
from tests.support.phases import DEFAULT_ANSWERS, phase_of
from tests.support.world import FILES

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
COMMIT = "c" * 40
CLEAN = Filter(frozenset(), "", ())
SLOW = object()  # in place of an answer: the run goes on until `finish`


def role_of(login):
    if login == "maintainer":
        return Role.MAINTAINER
    return Role.BOT if login.endswith("[bot]") else Role.VISITOR


class Desk:
    """`effects` lists each run by its kind, and each write by its kind in capitals."""

    def __init__(self, author="reporter"):
        self.now, self.ids = START, count(1)
        self.plan, self.file, self.config = None, steps.PlanFile(), RepoConfig()
        self.answers, self.pauses, self.live, self.materials = {}, {}, {}, {}
        self.effects, self.started, self.writes = [], [], []
        self.cost, self.slots, self.secret = 0.25, 2, None
        self.always_plans, self.absent, self.queued = False, (), None
        self.roles = Roles()
        self.reviewer_patience = timedelta(minutes=30)
        self.budget = steps.Budget(25, 150, 150, 0, 0, START + timedelta(days=1))
        self.thread = Thread(
            id=1,
            repo="acme/widgets",
            repo_url="https://github.example/acme/widgets",
            url="https://github.example/acme/widgets/issues/1",
            title="Greet people by name",
            body="Let `greet` take a name.",
            author=author,
            author_role=role_of(author),
            author_can_write=False,
            updated_at=START,
            labelled=False,
        )

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        return self

    def change(self, **changes):
        self.thread = self.thread.but(updated_at=self.wait(1).now, **changes)
        return self

    def label(self, by="maintainer"):
        event = Labelling(id=next(self.ids), by=by, role=role_of(by), at=self.wait(1).now)
        return self.change(labelled=True, labelling=event)

    def unlabel(self):
        return self.change(labelled=False, labelling=None)

    def close(self):
        return self.change(open=False)

    def edit(self, by, **text):
        old_title = self.thread.title if "title" in text else None
        edit = Edit(role=role_of(by), at=self.wait(1).now, old_title=old_title)
        return self.change(edits=(*self.thread.edits, edit), **text)

    def say(self, body, by="maintainer", role=None):
        times = dict.fromkeys(("created_at", "updated_at"), self.wait(1).now)
        said = Comment(id=next(self.ids), author=by, role=role or role_of(by), body=body, **times)
        return self.change(comments=(*self.thread.comments, self._read(said)))

    def correct(self, old, new):
        """Edits the latest comment that holds `old`."""
        *_, found = (each for each in self.thread.comments if old in each.body)
        edited = self._read(found.but(body=found.body.replace(old, new)))
        return self.change(
            comments=tuple(edited if c is found else c for c in self.thread.comments)
        )

    def tick(self, *boxes):
        for box in boxes:
            self.correct(f"[ ] **{box}**", f"[x] **{box}**")
        return self.go().wait(4)

    def tick_alternative(self, number, by="maintainer", summary=-1, option=2):
        tick = Tick(by=by, at=self.wait(1).now, option=option)
        found = [each for each in self.thread.comments if each.ours.state == "DONE"][summary]
        ticked = found.but(ticked_by=found.ticked_by | {number: tick})
        return self.change(
            comments=tuple(ticked if c is found else c for c in self.thread.comments)
        )

    def forget(self):
        self.plan = None
        return self

    def answer(self, kind, *replies):
        """Given in order, and the last one from then on."""
        self.answers[kind] = list(replies)
        return self

    def set(self, **facts):
        vars(self).update(facts)
        return self

    def record(self, result):
        self.plan = apply(self.plan, result, self.now)
        return self

    def finish(self):
        """The slow runs answer."""
        self.live = {}
        return self

    def go(self):
        seen = None
        for _ in range(500):
            plan = self.plan or Plan(key="1-1", origin=Origin(repo_id=1, number=1), since=self.now)
            step = self.waiting = decide(plan, seen, self.conditions())
            if isinstance(step, steps.Wait):
                return self
            if isinstance(step, steps.Read):
                seen = replace(
                    self.snapshot(), file=self.file if any(step) else None, pulls=Pulls()
                )
            elif result := self._take(step):
                self.record(result)
                seen = seen and after_result(seen, result)
        raise AssertionError("the rules never come to rest")

    def snapshot(self):
        source = Source(branch="main", commit=COMMIT, config=self.config)
        return steps.Snapshot(self.thread, self.now, source=source)

    def conditions(self):
        return steps.Conditions(
            now=self.now,
            pauses=self.pauses,
            budget=self.budget,
            working_agents=frozenset({"claude", "codex"}),
            live_runs=self.live,
            slots=self.slots,
            queued=self.queued,
            checked_out=True,
            roles=self.roles,
            reviewer_patience=self.reviewer_patience,
            runs_tests=False,
            always_plans=self.always_plans,
            unused_id=f"run{len(self.started)}",
        )

    def material(self, kind):
        """The JSON that the latest prompt of this kind held."""
        return self.materials[kind]

    def said(self, kind):
        return [t["text"] for t in self.material(kind).get("conversation", []) if "text" in t]

    def posted(self, kind):
        return [body for each, body in self.writes if each == kind]

    def _read(self, comment):
        ours = [each.body for each in self.thread.comments if each.role is Role.PLOOMY]
        theirs = comment.role is not Role.PLOOMY
        return (
            comment.but(reply=read_reply(comment.body, ours))
            if theirs
            else comment.but(ours=read_ours(comment.body))
        )

    def _take(self, step):
        match step:
            case steps.Send(write):
                quiet = write.kind in ("status", "status_edit", "label", "unlabel")
                self.effects += [write.kind.upper()] * (not quiet)
                return results.Receipt(write, self._send(write))
            case steps.Queue(rank):
                self.queued = rank
                return None
            case steps.Gather(issues, images, files):
                unread = map(dict.fromkeys, (issues, images, files))
                found = dict(zip(step._fields, unread, strict=False))
                recent = {7: "Greet by name"} if step.recent else None
                return results.Gathered(Materials(**found, recent=recent, absent=self.absent))
            case steps.CheckCitations(draft):
                return results.Checked(draft, check_plan(draft, dict.fromkeys(FILES, "b"), FILES))
            case steps.Render(plan):
                return results.Rendered(to_file(plan, CLEAN))
            case steps.StartRun(run):
                return self._start(step, run)
            case steps.StopRun(run):
                self.effects.append("stop")
                del self.live[run.id]
                return results.RunEnded(run, Report(Interrupted()), 1)
            case steps.CollectRun(run):
                return results.RunEnded(run, self._report(run), 1)
        return step

    def _send(self, write):
        if write.kind in ("reaction", "label", "unlabel", "status_edit", "close_pull"):
            return 0
        if write.kind != "file":
            body = render_comment(write, self.plan, self.thread, CLEAN)
            self.writes.append((write.kind, body))
            return self.say(body, "ploomy[bot]", Role.PLOOMY).thread.comments[-1]
        if self.secret and self.secret in write.text:
            return results.SecretFound("shop_password")
        if not self.plan.may_replace(self.file.text):
            return results.UnseenText(self.file.text)
        self.file = steps.PlanFile(write.text, on_branch=True)
        return Published(url="https://github.example/plan", commit="d" * 40)

    def _start(self, step, run):
        kind = run.job.kind
        stands_in = KINDS[kind].role == "reviewer" and run.agent == "claude"
        self.effects.append(kind + "(claude)" * stands_in)
        self.started.append(run)
        prompt = build_prompt(self.plan, step, Path("images"))
        self.materials[kind] = json.loads(prompt.partition("\n## Material\n")[2])
        if self.answers.get(kind, [])[:1] == [SLOW]:
            self.answers[kind].pop(0)
            self.live[run.id] = "running"
        return results.RunStarted(run)

    def _report(self, run):
        answer_type, replies = KINDS[run.job.kind].answer, self.answers.get(run.job.kind)
        usual = DEFAULT_ANSWERS[phase_of({"properties": answer_type.model_fields})]
        reply = (replies.pop(0) if replies[1:] else replies[0]) if replies else usual
        if isinstance(reply, dict):
            cost = self.cost if run.agent == "claude" else None
            answer = Answered(answer_type.model_validate(reply))
            session = run.resume or f"session-{run.id}"
            kept = run.agent in ("claude", run.planner)  # a Codex that only reviews keeps none
            return Report(answer, session, cost=cost, resumable=kept, worked=True)
        report = reply if isinstance(reply, Report) else Report(reply)
        if isinstance(report.outcome, Paused):
            pause = extend(self.pauses.get(run.agent), run.agent, report.outcome, self.now)
            self.pauses[run.agent] = pause
        return report
