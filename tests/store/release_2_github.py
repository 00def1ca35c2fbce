"""Puts back on the stand-in GitHub what it held when release_2.sql.gz was dumped."""

import itertools
from datetime import UTC, datetime

from tests.support.github.issues import Comment, Event, Issue
from tests.support.github.pulls import Pull
from tests.support.github.reviews import LineComment

time = datetime.fromisoformat


def restore(repo, held):
    """Everything keeps its id and its time, since the database refers to both."""
    repo.hub.clock.advance((time(held["at"]) - repo.hub.clock.now()).total_seconds())
    repo.hub.next_id = itertools.count(held["last_id"]).__next__
    for sha, commit in held["commits"].items():
        assert _commit(repo.git, **commit) == sha
    repo.git.refs |= held["refs"]
    for each in held["issues"]:
        _issue(repo, each)


def _commit(git, parent, files, message, by, at):
    at = datetime.fromtimestamp(at, UTC)
    return git.commit(parent, files, parents=[parent], message=message, author=by, time=at)


def _issue(repo, held):
    written = repo, held["title"], held["body"], held["by"]
    issue = _pull(written, **held["pull"]) if "pull" in held else Issue(*written)
    _backdate(issue, held)
    issue._updated_at = time(held["updated"])
    issue.parent = repo.issues.get(held["parent"])
    issue.labels = list(map(repo.label, held["labels"]))
    issue.events = [Event(n, kind, by, time(at), more) for n, kind, by, at, more in held["events"]]
    for each in held["comments"]:
        comment = repo.comments[each["id"]] = Comment(issue, each["body"], each["by"])
        _backdate(comment, each)
        comment.updated_at, comment.reactions = time(each["updated"]), list(each["reactions"])
        issue.comments.append(comment)


def _pull(written, branch, head, draft, reviews):
    pull, comments = Pull(*written, branch), {}
    pull.move(head)
    pull.draft = draft
    for held in reviews:
        review = pull.review(held["by"], held["state"], held["body"], commit=held["commit"])
        review.id, review.submitted_at = held["id"], time(held["at"])
        for each in held["comments"]:
            first = comments.get(each["first"])
            comment = LineComment(review, each["path"], each["line"], each["body"], first)
            comment.id, comment.created_at = each["id"], review.submitted_at
            comments[comment.id] = comment
    return pull


def _backdate(post, held):
    post.id, post.created_at = held["id"], time(held["at"])
    post.history = [(post.created_at, post.author, post.body)]
