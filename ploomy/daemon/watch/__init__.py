"""Polling GitHub, to wake the plans whose issues or code have changed."""
