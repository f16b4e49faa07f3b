"""Ranking the earlier turns that a message most needs. See docs/reference/relevance.md."""
