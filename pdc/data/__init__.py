"""From tables and video features to batches."""
