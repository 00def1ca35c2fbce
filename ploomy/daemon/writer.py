"""Sends each kind of write to GitHub."""

import asyncio
from collections.abc import Awaitable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from ploomy.comments import rendering
from ploomy.daemon.github import GitHub
from ploomy.github.errors import Rejected
from ploomy.github.pacer import leaving_room
from ploomy.github.repos import Repo
from ploomy.model import writes
from ploomy.model.plan import Plan
from ploomy.model.results import Delivered, FileOutcome, Refused, SecretFound
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL, STATUS_KEY, Thread
from ploomy.model.work import Published
from ploomy.model.writes import Write
from ploomy.rules.status import ROUTINE_EDIT
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.text.filter import Filter, split
from ploomy.text.plan_file import parse
from ploomy.text.review import whole_review


@dataclass(frozen=True)
class Writer:
    github: GitHub
    settings: Settings
    repo: Repo
    number: int
    plan: Plan
    thread: Thread
    clean: Filter

    async def send(self, write: Write) -> Delivered:
        with leaving_room() if _can_wait(write) else nullcontext():
            return await self._send(write)

    async def _send(self, write: Write) -> Delivered:
        """Whatever is written outside the issue looks for its own earlier try first."""
        github, repo, number, plan = self.github, self.repo, self.number, self.plan
        match write:
            case writes.CommitPlan():
                return await self._commit(write)
            case writes.EditStatus():
                return await self._edit_status()
            case writes.React(comment=comment):
                await github.issues.react(repo, number, comment)
                return 0
            case writes.AddLabel(name=name):
                return await _labelling(name, github.labels.add(repo, number, name))
            case writes.RemoveLabel(name=name):
                return await _labelling(name, github.labels.remove(repo, number, name))
            case writes.OpenPull():
                return await _or_refused(
                    github.plan_pulls.open(repo, plan, await self._body(write))
                )
            case writes.ClosePull():
                return await _or_refused(github.plan_pulls.close(repo, plan.origin))
            case writes.ReplyInThread():
                return await self._reply_in_thread(write)
            case writes.PostCheck(checkup=checkup):
                body, pull = await self._body(write), checkup.pull or 0
                return await _or_refused(github.closing_pulls.put_check(repo, number, pull, body))
            case writes.CreateSubIssue(key=key):
                title, body = rendering.title(write, plan, self.clean), await self._body(write)
                return await _or_refused(
                    github.sub_issues.make(repo, plan.origin, key, title, body, write.plan)
                )
            case writes.Summary():
                screened = replace(self, plan=await self._with_review_screened())
                return await github.issues.post(repo, number, await screened._body(write))
            case _:
                return await github.issues.post(repo, number, await self._body(write))

    async def _reply_in_thread(self, write: writes.ReplyInThread) -> Delivered:
        if not (own := self.plan.delivery and self.plan.delivery.plan_pull):
            return 0
        pulls, body = self.github.plan_pulls, await self._body(write)
        return await _or_refused(pulls.reply(self.repo, own.number, write.thread, write.key, body))

    async def _body(self, write: Write) -> str:
        """In a thread, since filtering a model's long answer would hold up every other plan."""
        return await asyncio.to_thread(rendering.comment, write, self.plan, self.thread, self.clean)

    async def _with_review_screened(self) -> Plan:
        """A review quotes the code, and push protection does not look at comments."""
        review, text = self.plan.work.review, await self._review_text()
        if not (review and text and await self.github.branch.secrets_in(self.repo, text)):
            return self.plan
        why = "Withheld, since push protection found a secret in the review."
        return self.plan.but(work__review=review.withheld(why))

    async def _review_text(self) -> str:
        review = self.plan.work.review
        if not (review and (review.findings or review.unverified)):
            return ""
        return await asyncio.to_thread(whole_review, review, self.clean)

    async def _edit_status(self) -> Delivered:
        shown = self.thread.comment(self.plan.outbox.sent[STATUS_KEY].id)
        body = await self._body(writes.PostStatus())
        if shown is None or shown.body == body:
            return 0
        return await self.github.issues.edit(self.repo, shown.id, body)

    async def _commit(self, write: writes.CommitPlan) -> FileOutcome:
        text, trial = write.text, self.plan.work.trial
        # What they printed goes in a comment, where push protection does not look.
        printed = (each.printed for each in trial.failing) if trial else ()
        if trial and (
            kinds := await self.github.branch.secrets_in(self.repo, write.tests, *printed)
        ):
            return SecretFound(kinds, in_tests=True)
        files = PlanFiles(self.settings.plans_dir)
        files.keep_copy(f"{self.repo.name}/{self.number}.plan.md", text)
        result = await self.github.branch.publish(
            self.repo, self.plan, write, await self._review_text()
        )
        if isinstance(result, Published) and result.refusal:
            parts = await asyncio.to_thread(
                lambda: split(parse(text).text, rendering.MAX_TEXT_CHARS)
            )
            return result.but(parts=tuple(parts))
        return result


def _can_wait(write: Write) -> bool:
    """Whether it is work that can come in floods, rather than the answer to what a person did."""
    is_ready_label = isinstance(write, writes.AddLabel) and write.name == READY_LABEL
    is_work = isinstance(write, writes.Publication | writes.CreateSubIssue)
    return is_work or is_ready_label or write.key == ROUTINE_EDIT


async def _labelling(name: str, change: Awaitable[None]) -> int | Refused:
    """Only the label that starts people's workflows is worth a reply if it is refused."""
    outcome = await _or_refused(change)
    return outcome if name == APPROVED_LABEL else 0


async def _or_refused(write: Awaitable[int | None]) -> int | Refused:
    try:
        return await write or 0
    except Rejected as error:
        # A repository that has moved or shut us out is no answer to this one write.
        is_final = error.lacks_permission or "locked" in error.message
        if error.status not in (404, 410, 422) and not is_final:
            raise
        remedy = (
            " Ploomy lacks a permission, which whoever runs it can give." * error.lacks_permission
        )
        return Refused(f"{error.message.rstrip('.')}.{remedy}")
