"""The scheduler, and the steps that carry decisions out."""
