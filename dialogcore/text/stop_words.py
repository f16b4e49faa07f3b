"""Nouns that a corpus leaves out of its graphs by default."""

# Every dialogue is about a video, so these would link any turn to any other.
AVSD_STOP_WORDS = ("clip", "video")
