"""Installations and repositories, and what people do to them."""

from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from .git import Git
from .issues import Issue, atomic
from .pulls import Pull

DEFAULT_FILES = {
    "README.md": "# Widgets\n\nMakes widgets.\n",
    "src/widgets.py": "def make_widget(name):\n    return {'name': name}\n",
}


class Label(NamedTuple):
    id: int
    name: str
    color: str
    description: str | None


class Installation:
    def __init__(self, hub, account):
        self.id, self.account, self.created_at = hub.next_id(), account, hub.now()
        self.permissions = dict(hub.permissions)
        self.suspended = self.removed = self.blocks_our_address = False
        self.repos = {}


class Repo:
    """`roles` maps a login to a role, and `custom_roles` a role of one's own to its base."""

    def __init__(self, hub, full_name, files, empty):
        self.hub, self.id = hub, hub.next_id()
        self.owner, self.name = full_name.split("/")
        self.created_at = self.pushed_at = hub.now()
        self.roles, self.custom_roles = {"maintainer": "admin"}, {}
        self.private = self.has_issues = True
        self.archived = self.disabled = self.refuses_branches = False
        self.protected_secrets = {}  # text that push protection refuses, to its kind
        self.pushes, self.verified = [], set()  # each move of a branch; the signed commits
        self.allows_drafts = self.has_sub_issues = self.links_on_create = True
        self.parent = None  # of a fork
        self.list_lag = 0
        self.tree_limit = 100_000
        self.issues, self.comments, self.labels = {}, {}, {}
        self.replicas = {}  # what a lagging read shows of an issue; None if nothing yet
        self._default_branch = "main"
        self._first_files = None if empty else dict(DEFAULT_FILES if files is None else files)
        self.reinstall()

    @property
    def full_name(self):
        return f"{self.owner}/{self.name}"

    @property
    def url(self):
        return f"{self.hub.api_url}/repos/{self.full_name}"

    @property
    def url_by_id(self):
        return f"{self.hub.api_url}/repositories/{self.id}"

    @property
    def html_url(self):
        return f"{self.hub.web_url}/{self.full_name}"

    @property
    def clone_url(self):
        return f"{self.html_url}.git"

    @property
    def installation(self):
        return self.hub.installation(self.owner)

    @cached_property
    def git(self):
        git = Git()
        if self._first_files is not None:
            git.refs["refs/heads/main"] = git.commit(
                None,
                self._first_files,
                parents=[],
                message=f"Start repository {self.id}",
                author="maintainer",
                time=self.created_at,
            )
        return git

    @property
    def default_branch(self):
        return self._default_branch

    @default_branch.setter
    @atomic
    def default_branch(self, name):
        """Naming a branch that does not exist renames the default branch."""
        if self.head() and not self.head(name):
            self.git.refs[f"refs/heads/{name}"] = self.head()
            self.delete_branch(self._default_branch)
        self._default_branch = name

    @atomic
    def push(self, files, branch=None, force=False, *, message="Change files", by="maintainer"):
        """A new branch starts from the default one. `force` replaces the branch's last commit."""
        base = self.head(branch) or self.head()
        parents = [] if not base else self.git.parents(base) if force else [base]
        sha = self.git.commit(
            base, files, parents=parents, message=message, author=by, time=self.hub.now()
        )
        self.move(f"refs/heads/{branch or self.default_branch}", sha)
        return sha

    def move(self, ref, sha):
        self.git.refs[ref], self.pushed_at = sha, self.hub.now()
        self.pushes.append(ref)
        for pull in self.pulls:
            if pull.is_on(ref.removeprefix("refs/heads/")):
                pull.move(sha)

    @atomic
    def head(self, branch=None):
        return self.git.refs.get(f"refs/heads/{branch or self.default_branch}")

    @atomic
    def file(self, path, branch=None):
        entry = self.head(branch) and self.git.find(self.head(branch), path)
        return self.git.read(entry).decode() if entry and entry.kind == "blob" else None

    @atomic
    def commits(self, branch):
        """The branch's commits that the default branch lacks, oldest first."""
        shared = set(self.git.history(self.head()))
        return [each for each in self.git.history(self.head(branch)) if each not in shared][::-1]

    @atomic
    def branches(self):
        heads = "refs/heads/"
        return sorted(ref.removeprefix(heads) for ref in self.git.refs if ref.startswith(heads))

    @atomic
    def delete_branch(self, branch):
        for pull in self.pulls:
            if pull.is_on(branch):
                pull.close(reason=None)
        del self.git.refs[f"refs/heads/{branch}"]

    @atomic
    def rename(self, name):
        """Takes `name` or `owner/name`. The old name redirects."""
        owner, _, self.name = name.rpartition("/")
        if owner and owner != self.owner:
            self.uninstall()
            self.owner = owner
            self.reinstall()
        self.hub.repo_names[self.full_name.casefold()] = self

    @atomic
    def uninstall(self):
        self.installation.repos.pop(self.id, None)

    @atomic
    def reinstall(self):
        self.installation.repos[self.id] = self

    @atomic
    def label(self, name, color="ededed", description=None):
        if name.casefold() not in self.labels:
            self.labels[name.casefold()] = Label(self.hub.next_id(), name, color, description)
        return self.labels[name.casefold()]

    @atomic
    def rename_label(self, old, new):
        """The events keep the old name."""
        before = self.labels.pop(old.casefold())
        after = self.labels[new.casefold()] = before._replace(name=new)
        for issue in self.issues.values():
            issue.labels = [after if each == before else each for each in issue.labels]

    @atomic
    def attach(self, data):
        uuid = str(UUID(int=self.hub.next_id(), version=4))
        self.hub.attachments[uuid] = data
        return f"{self.hub.web_url}/user-attachments/assets/{uuid}"

    @atomic
    def attach_file(self, name, data):
        """Served, by a redirect, only where the repository is public."""
        path = f"{self.hub.next_id()}/{name}"
        if not self.private:
            self.hub.attachments[path] = data
        return f"{self.hub.web_url}/user-attachments/files/{path}"

    @atomic
    def issue(self, title="Give widgets a colour", body="They are all grey.", by="maintainer"):
        return Issue(self, title, body, by)

    @atomic
    def pull(
        self, body, files, by="maintainer", title="Change the widgets", branch=None, fork=None
    ):
        if branch and not fork and not self.head(branch):
            self.move(f"refs/heads/{branch}", self.head())
        pull = Pull(self, title, body, by, branch, fork)
        if files:
            pull.update(files)
        return pull

    @property
    def pulls(self):
        return [each for each in self.issues.values() if each.is_pull]
