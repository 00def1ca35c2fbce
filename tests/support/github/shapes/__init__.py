"""The JSON that GitHub sends, at full size."""
