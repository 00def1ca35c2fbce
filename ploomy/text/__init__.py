"""Markdown in and out: reading replies, the publishing filter, the plan file."""
