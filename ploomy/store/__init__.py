"""The SQLite database: plans, runs, pauses and the journal."""
