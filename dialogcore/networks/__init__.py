"""The layers that both models use."""
