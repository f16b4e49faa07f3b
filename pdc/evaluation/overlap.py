"""F1 of an answer's words against its reference's, and of a path's turns against the evidence."""

import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def f1(found: Iterable[Hashable], wanted: Iterable[Hashable]) -> float:
    own, theirs = Counter(found), Counter(wanted)
    size = own.total() + theirs.total()
    return 2 * (own & theirs).total() / size if size else 1.0


def token_f1(answer: str, reference: str) -> float:
    """Compare two texts as SQuAD does: without letter case, punctuation or articles."""
    plain = (text.lower().translate(_PUNCTUATION) for text in (answer, reference))
    return f1(*(_ARTICLE.sub(" ", text).split() for text in plain))
