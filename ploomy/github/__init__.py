"""Ploomy as a GitHub App: what it reads and what it writes."""
