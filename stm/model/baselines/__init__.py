"""The models that the STM paper compares with, and TF-IDF."""
