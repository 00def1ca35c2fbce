"""Typed values: a plan's record, an issue as read, answers, steps and their results."""
