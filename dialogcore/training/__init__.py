"""The training loop of both models, with its checkpoints and DDP replicas."""
