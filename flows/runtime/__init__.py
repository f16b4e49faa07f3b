"""Running stages: the Prefect server, task runners, shards, resuming and progress."""
