"""Text clean-up, vocabularies and word vectors."""
