"""Answering with a trained model, and explaining its answers."""
