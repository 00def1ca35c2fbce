"""The one driver, and an effect for each step."""
