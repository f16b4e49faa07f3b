"""STM on a fine-tuned encoder, with a vector score for retrieval and a score of turn matches."""
