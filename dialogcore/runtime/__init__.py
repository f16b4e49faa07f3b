"""Processes, devices and installed models."""
