"""Guarded runs of the claude and codex CLIs."""
