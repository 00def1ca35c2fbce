"""What a plan names, checked against a commit."""
