"""From a video file to features and a description. Decoding needs the `video` extra."""
