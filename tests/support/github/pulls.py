"""Pull requests, and what people do to them. For reviews, see reviews.py.

    pull = repo.pull("Closes #1", {"app.py": "..."}, by=..., branch=None, fork=None)
    repo.pulls                         # all, oldest first, the App's too
    pull.say(text, by=...); pull.comments; pull.draft; pull.branch; pull.head; pull.body
    pull.update(files); pull.close(); pull.merge(delete_branch=False)

Files are as for `Repo.push`. With `branch=`, as for the App's, the head follows that branch while
the pull is open, and deleting the branch closes it. Otherwise the head is only at
`refs/pull/N/head`; `fork="stranger"` puts it in that person's fork, under the name `branch`, and
`pull.fork_deleted = True` makes `head.repo` null. `repo.allows_drafts = False` refuses drafts.

An App made before it asked to write: `repo.installation.permissions["pull_requests"] = "read"`.
"""

from typing import NamedTuple

from .issues import Issue, atomic
from .reviews import LineComment, Review


class Change(NamedTuple):
    path: str
    status: str
    sha: str
    before: bytes
    after: bytes
    previous: str | None = None


class Pull(Issue):
    is_pull = True

    def __init__(self, repo, title, body, author, branch=None, fork=None, base=None):
        super().__init__(repo, title, body, author)
        self.branch, self.fork, self.fork_deleted = branch or f"change-{self.number}", fork, False
        self.base_branch = base or repo.default_branch
        self.draft, self.reviews = False, []
        self.merged_at = self.merge_sha = None
        self.move(repo.head(self.branch if self.is_on(self.branch) else None))

    def is_on(self, branch):
        here = self.state == "open" and not self.fork and self.branch == branch
        return here and self.repo.head(branch) is not None

    def move(self, sha):
        self.head = self.repo.git.refs[f"refs/pull/{self.number}/head"] = sha
        self.base = self.repo.git.merge_base(self.repo.head(self.base_branch), sha)
        self.updated_at = self.hub.now()

    @atomic
    def update(self, files):
        message, by, now = self.title, self.author or "ghost", self.hub.now()
        if self.is_on(self.branch):
            self.repo.push(files, self.branch, message=message, by=by)
        else:
            git, head = self.repo.git, self.head
            self.move(git.commit(head, files, parents=[head], message=message, author=by, time=now))

    @atomic
    def merge(self, by="maintainer", delete_branch=False):
        """Squashes onto the base branch, even a draft. The issues that it names stay open."""
        git = self.repo.git
        files = {path: new and git.read(new) for path, _, new in git.diff(self.base, self.head)}
        message = f"{self.title} (#{self.number})"
        self.merge_sha = self.repo.push(files, self.base_branch, message=message)
        self.merged_at, self.draft = self.hub.now(), False
        self.close(by, reason=None)
        if delete_branch:
            self.repo.delete_branch(self.branch)
        return self.merge_sha

    @atomic
    def review(
        self, by="maintainer", state="COMMENTED", body="", comments=(), path=None, commit=None
    ):
        review = Review(self, by, body, commit)
        for place, text in comments:
            LineComment(review, path or self.changes()[0].path, place, text)
        self.reviews.append(review)
        if state != "PENDING":
            review.submit(state)
        return review

    def comment(self, place, text, by="maintainer", path=None):
        return self.review(by, comments=[(place, text)], path=path).comments[0]

    @property
    def line_comments(self):
        return [each for review in self.reviews if review.submitted_at for each in review.comments]

    @property
    def threads(self):
        return [each for each in self.line_comments if not each.first]

    def changes(self):
        return changes(self.repo.git, self.base, self.head)


def changes(git, base, head):
    """A file deleted and added unchanged is a rename."""
    differing = git.diff(base, head)
    removed = {old.sha: path for path, old, new in differing if not new}
    found = []
    for path, old, new in differing:
        if not old and new.sha in removed:
            found.append(Change(path, "renamed", new.sha, b"", b"", removed.pop(new.sha)))
        else:
            status = "modified" if old and new else "added" if new else "removed"
            found.append(Change(path, status, (new or old).sha, git.read(old), git.read(new)))
    renamed = {change.previous for change in found}
    return [change for change in found if change.path not in renamed]
