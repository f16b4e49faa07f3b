"""Tools for a checkout, which are not installed. Run one with `python -m scripts.NAME`."""
