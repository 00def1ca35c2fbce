"""`decide` and `apply`, as pure functions, and what they consult."""
