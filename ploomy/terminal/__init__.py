"""The terminal channel, and how it waits."""
