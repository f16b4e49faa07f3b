"""A causal language model that reorders the best candidates of a network."""
