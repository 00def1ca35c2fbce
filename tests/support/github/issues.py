"""Issues and comments, and what people do to them."""

from copy import copy
from functools import wraps
from typing import NamedTuple


def atomic(method):
    """No request sees the change half made."""

    @wraps(method)
    def run(self, *args, **kwargs):
        with self.hub.lock:
            return method(self, *args, **kwargs)

    return run


class Event(NamedTuple):
    id: int
    kind: str
    actor: str | None
    at: object
    fields: dict


class Comment:
    """`reactions` holds the App's, by name. `edits` holds the bodies that were replaced."""

    def __init__(self, issue, body, author):
        self.hub, self.issue = issue.hub, issue
        self.id = self.hub.next_id()
        self.body, self.author = body, author
        self.created_at = self.updated_at = self.hub.now()
        self.reactions = []
        self.hidden_as = None  # a reason, such as "spam"
        self.edits = []
        self.history = [(self.created_at, author, body)]

    def __repr__(self):
        return f"<comment by {self.author}: {self.body!r}>"

    @atomic
    def edit(self, body, by="maintainer"):
        self.edits.append(self.body)
        self.body, self.updated_at = body, self.hub.now()
        self.history.append((self.updated_at, by, body))

    @atomic
    def delete(self):
        self.issue.comments.remove(self)
        del self.issue.repo.comments[self.id]


class Issue:
    is_pull = False

    def __init__(self, repo, title, body, author):
        self.hub, self.repo = repo.hub, repo
        self.id, self.number = self.hub.next_id(), len(repo.issues) + 1
        self.title, self.body, self.author = title, body, author
        self.created_at = self._updated_at = self.hub.now()
        self.state, self.state_reason = "open", None
        self.closed_at = self.closed_by = self.moved_to = self.parent = None
        self.locked = self.deleted = False
        self.reactions = []
        self.labels, self.comments, self.events = [], [], []
        self.history = [(self.created_at, author, body)]
        repo.issues[self.number] = self

    @property
    def updated_at(self):
        return self._updated_at

    @updated_at.setter
    def updated_at(self, time):
        """A test that sets the laptop's clock back does not turn back an issue."""
        self._updated_at = max(self._updated_at, time)

    def lag(self):
        """Reads of this one issue show it as it is now, until `catch_up`. Lists go on."""
        replica = copy(self)
        replica.labels, replica.events = list(self.labels), list(self.events)
        replica.comments = list(map(copy, self.comments))
        self.repo.replicas[self.number] = replica
        return replica

    def catch_up(self):
        del self.repo.replicas[self.number]

    @property
    def label_names(self):
        return [label.name for label in self.labels]

    def labellers(self, name):
        """The actor of each event that added this label."""
        added = (each for each in self.events if each.kind == "labeled")
        return [each.actor for each in added if each.fields["label"]["name"] == name]

    @property
    def children(self):
        issues = self.repo.issues.values()
        return [
            each for each in issues if each.parent and each.parent.id == self.id and not each.gone
        ]

    @property
    def is_listed(self):
        lag = self.repo.list_lag
        return not lag or (self.hub.now() - self.created_at).total_seconds() >= lag

    @property
    def gone(self):
        return self.deleted or self.moved_to is not None

    @atomic
    def label(self, name="plan-request", by="maintainer", event=True):
        """With `event=False` the event lags: a second call delivers it."""
        label = self.repo.label(name)
        if label not in self.labels:
            self.labels.append(label)
            self.updated_at = self.hub.now()
        if event:
            self._record("labeled", by, label={"name": label.name, "color": label.color})
        return self

    @atomic
    def unlabel(self, name="plan-request", by="maintainer"):
        label = self.repo.labels.get(name.casefold())
        if label in self.labels:
            self.labels.remove(label)
            self._record("unlabeled", by, label={"name": label.name, "color": label.color})

    @atomic
    def say(self, body, by="maintainer"):
        comment = Comment(self, body, by)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        self.updated_at = comment.created_at
        return comment

    @atomic
    def edit(self, body=..., title=..., by="maintainer"):
        if title is not ...:
            self._record("renamed", by, rename={"from": self.title, "to": title})
            self.title = title
        if body is not ...:
            self.body, self.updated_at = body, self.hub.now()
            self.history.append((self.updated_at, by, body))

    @atomic
    def close(self, by="maintainer", reason="completed"):
        if self.state == "open":
            self.state, self.state_reason = "closed", reason
            self.closed_at, self.closed_by = self.hub.now(), by
            self._record("closed", by)

    @atomic
    def reopen(self, by="maintainer"):
        if self.state == "closed":
            self.state, self.state_reason, self.closed_at = "open", "reopened", None
            self._record("reopened", by)

    @atomic
    def transfer(self, to=None):
        """The issue in its new home, with its comments and without its labels."""
        elsewhere = f"{self.repo.owner}/elsewhere"
        to = to or self.hub.repo_named(elsewhere) or self.hub.repo(elsewhere)
        self.moved_to = to.issue(self.title, self.body, self.author)
        for comment in self.comments:
            self.moved_to.say(comment.body, comment.author)
        return self.moved_to

    def delete(self):
        self.deleted = True

    def _record(self, kind, actor, **fields):
        self.updated_at = self.hub.now()
        self.events.append(Event(self.hub.next_id(), kind, actor, self.updated_at, fields))
