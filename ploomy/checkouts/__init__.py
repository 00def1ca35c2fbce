"""One shallow clone a repository, and one worktree a commit in use."""

from ploomy.checkouts.clone import Remote
from ploomy.checkouts.git import CommitGone, GitFailed, Unreachable
from ploomy.checkouts.pool import Checkouts

__all__ = ["Checkouts", "CommitGone", "GitFailed", "Remote", "Unreachable"]
