"""Ranking with a trained model, and explaining its scores."""
