"""Scoring pronoun resolvers against labelled antecedents."""
