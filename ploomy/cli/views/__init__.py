"""What is going on, read from the database: `board`, `show`, `recap` and `events`."""
