"""The judging screens."""
