"""Ranking the earlier turns that a message most needs. docs/relevance.md explains the signals."""
