"""Importing this imports spaCy without torch. It is for workers' preloading, which only imports."""

from dialogcore.text.spacy_model import import_spacy_without_torch

import_spacy_without_torch()
