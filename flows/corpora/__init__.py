"""The kinds of corpus that a workspace can hold."""
