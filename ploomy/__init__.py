"""Ploomy turns a labelled GitHub issue into a reviewed implementation plan."""
