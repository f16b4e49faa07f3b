"""One reader for each input format, and the JSON and CSV handling that they share."""
