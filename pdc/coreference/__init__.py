"""Resolving pronouns to earlier nouns."""
