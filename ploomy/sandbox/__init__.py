"""Runs a repository's code, where the operator allows it: in a copy, under Codex's sandbox."""
