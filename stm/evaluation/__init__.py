"""Scoring rankings as the NOESIS challenge did."""
