"""A quicker match for spaCy's attribute ruler, which otherwise takes a third of a parse."""

from typing import Any, cast

from spacy.matcher import Matcher
from spacy.pipeline import AttributeRuler
from spacy.tokens import Doc, Span

# A word's text, tag and dependency label decide all of these.
_OF_ITS_KIND = {"ORTH", "TEXT", "LOWER", "IS_SPACE", "TAG", "DEP"}


class MatcherByKind:
    """Gives the ruler's own matches, but tries one-word rules only once on each kind of word."""

    def __init__(self, ruler: AttributeRuler) -> None:
        self._of_words, self._of_phrases = Matcher(ruler.vocab), Matcher(ruler.vocab)
        self._rules_by_kind: dict[tuple[int, int, int], list[int]] = {}
        for number, rule in enumerate(ruler.patterns):
            for pattern in cast(list[list[dict[str, Any]]], rule["patterns"]):
                one_word = len(pattern) == 1 and pattern[0].keys() <= _OF_ITS_KIND
                # The ruler finds a rule again by this name.
                (self._of_words if one_word else self._of_phrases).add(str(number), [pattern])

    def __call__(self, doc: Doc, **_: bool) -> list[tuple[int, int, int]]:
        matches = _matches(self._of_phrases, doc)
        for word in doc:
            kind = word.orth, word.tag, word.dep
            if kind not in self._rules_by_kind:
                found = _matches(self._of_words, doc[word.i : word.i + 1])
                self._rules_by_kind[kind] = [rule for rule, _, _ in found]
            matches += [(rule, word.i, word.i + 1) for rule in self._rules_by_kind[kind]]
        return matches


def _matches(matcher: Matcher, words: Doc | Span) -> list[tuple[int, int, int]]:
    # A matcher with no patterns warns.
    return matcher(words, allow_missing=True) if len(matcher) else []
