"""Confidence intervals, Markdown tables and HTML pages."""
