"""The PDC network and its searches. Equation numbers are those of the paper."""
