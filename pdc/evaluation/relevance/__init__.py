"""Scoring relevance on public labels, and training the reply model. No graph step imports this."""
