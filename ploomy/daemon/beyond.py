"""What a delivered plan reads and writes beyond its issue's comments."""

from ploomy.github.closing_pulls import ClosingPulls
from ploomy.github.code import Code
from ploomy.github.errors import Rejected
from ploomy.github.labels import Labels
from ploomy.github.lists import Lists
from ploomy.github.plan_pull import PlanPulls
from ploomy.github.repos import Directory, Repo
from ploomy.github.sub_issues import SubIssues
from ploomy.model.jobs import Checkup
from ploomy.model.outbox import Write
from ploomy.model.plan import Plan, issue_of
from ploomy.model.pulls import Pulls
from ploomy.model.results import Refused
from ploomy.model.thread import APPROVED_LABEL

MAX_CLOSING = 10


class Beyond:
    def __init__(self, directory: Directory, code: Code, lists: Lists) -> None:
        self.closing = ClosingPulls(directory)
        self.sub_issues = SubIssues(directory)
        self._directory = directory
        self._lists = lists
        self._labels = Labels(directory)
        self._plan_pulls = PlanPulls(directory, code)

    async def pulls(self, repo: Repo, plan: Plan) -> Pulls:
        assert plan.delivery
        _, number = issue_of(plan.key)
        if not self._directory.may(repo, "pull_requests"):
            return Pulls()
        merged = {each.number: each.merged for each in plan.delivery.pulls}
        if plan.inbox.acts:  # one may have been opened since the last sweep
            listed = await self._lists.pulls(repo, plan.inbox.acts[0].at)
            merged |= {p.number: False for p in listed if number in p.closes and not p.merged_at}
        closing = [
            await self.closing.read(repo, number, pull, merged=merged[pull])
            for pull in sorted(merged)[-MAX_CLOSING:]
        ]
        own = plan.delivery.plan_pull
        reviews = await self._plan_pulls.reviews(repo, plan, own.number) if own else ()
        return Pulls(
            self._directory.may(repo, "pull_requests", write=True), tuple(closing), reviews
        )

    async def mark(self, repo: Repo, number: int, write: Write) -> int | Refused:
        try:
            change = self._labels.add if write.kind == "label" else self._labels.remove
            await change(repo, number, write.text)
        except Rejected as error:
            return _refused(error) if write.text == APPROVED_LABEL else 0
        return 0

    async def send(
        self, repo: Repo, plan: Plan, write: Write, body: str, title: str
    ) -> int | Refused:
        """Each looks for its own earlier try first."""
        _, number = issue_of(plan.key)
        own = plan.delivery.plan_pull if plan.delivery else None
        try:
            if write.kind == "pull":
                return await self._plan_pulls.open(repo, plan, body)
            if write.kind == "step":
                return await self.sub_issues.make(repo, plan.origin, write.key, title, body)
            if write.kind == "thread" and own:
                await self._plan_pulls.reply(
                    repo, own.number, write.comments[0] or 0, write.key, body
                )
            if write.kind == "checkup" and (pull := Checkup.model_validate_json(write.text).pull):
                await self.closing.put_check(repo, number, pull, body)
        except Rejected as error:
            return _refused(error)
        return 0


def _refused(error: Rejected) -> Refused:
    """A repository that has moved or shut us out is no answer to this one write."""
    if error.status not in (404, 410, 422) and not (
        error.lacks_permission or "locked" in error.message
    ):
        raise error
    remedy = " `ploomy doctor` names the permission that is missing." * error.lacks_permission
    return Refused(f"{error.message.rstrip('.')}.{remedy}")
