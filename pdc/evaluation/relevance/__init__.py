"""Fitting the reply model, and scoring relevance on public labels. No graph step imports this."""
