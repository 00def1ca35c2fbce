"""The issue channel and the scheduler."""
