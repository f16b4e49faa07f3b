"""What Turnpath stores: table schemas, Parquet shards, model folders and the dataset card."""
