"""Reading what a person meant by a comment."""
