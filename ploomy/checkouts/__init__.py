"""The code that agents read: one shallow clone a repository, one worktree a commit."""
