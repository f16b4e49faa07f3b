"""The networks. Each scores pairs of a context and a candidate."""
