"""Scoring answers as the AVSD challenges did."""
