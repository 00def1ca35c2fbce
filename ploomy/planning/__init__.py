"""The rules of planning, as pure functions on typed values."""
