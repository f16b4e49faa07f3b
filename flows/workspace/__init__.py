"""A workspace's files: creating, reading and upgrading them."""
