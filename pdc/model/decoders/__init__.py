"""The decoders that write the answer."""
