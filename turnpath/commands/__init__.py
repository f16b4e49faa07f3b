"""The work of the commands that need no workspace, from file to file."""
