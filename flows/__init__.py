"""Workspaces, their params, and the Prefect flow behind each DVC stage."""
