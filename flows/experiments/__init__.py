"""The comparison tables of `turnpath table`."""
