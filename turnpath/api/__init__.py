"""The Python API, and the work of the commands. Import its public names from `turnpath`."""
