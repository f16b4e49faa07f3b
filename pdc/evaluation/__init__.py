"""Scoring answers as the AVSD challenges did, and graphs against people's labels."""
