"""Who has spoken in a dialogue, and whom a message names, addresses or means by "I" and "you"."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from anyascii import anyascii

from pdc.relevance.messages import ParsedMessage
from pdc.relevance.words import content_words

NOBODY = -1
"""The number of a speaker who is not given."""
_NICKNAME_LENGTHS = range(3, 8)
_NAME = r"([^\s,:;.!?@]{1,40})"
# "Ana, look", "@ana", "Thanks Ana!" and "Is it, Ana?"
_VOCATIVES = re.compile(
    rf"^\s*{_NAME} ?[,:]|@{_NAME}|\b(?:hi|hey|hello|thanks) {_NAME}|, {_NAME} ?(?:[.!?]|$)"
)


@dataclass(slots=True)
class People:
    """The speakers behind one message, by their numbers."""

    speaker: int = NOBODY
    listener: int = NOBODY
    """Whom its "you" means: the speaker that it addresses, or else the latest other one."""
    addressed: bool = False
    named: dict[int, str] = field(default_factory=dict)
    """Those whom it talks about by name, each with the word that does so."""
    names: set[str] = field(default_factory=set)
    """Its words that are names of speakers."""

    def without_names(self, text: str) -> str:
        """Remove speakers' names, or an encoder would match any "Ana" to every "Thanks, Ana!"."""
        for name in sorted(self.names):
            text = re.sub(rf"(?i)(, )?\b{re.escape(name)}\b('s)?", "", text)
        return text


class Speakers:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.latest_row: dict[int, int] = {}
        """In the order in which they last spoke."""
        self._numbers: dict[str, int] = {}
        self._nicknames: dict[str, list[int]] = defaultdict(list)
        self._full_names: dict[str, list[str]] = defaultdict(list)
        """Those of several words, such as "Project Manager" or "PhD A", by their first."""

    def add(self, name: str | None, row: int) -> None:
        if not (key := _key(name)):
            return
        if key not in self._numbers:
            number = self._numbers[key] = len(self.names)
            self.names.append(str(name).strip())
            parts = key.split()
            if len(parts) > 1:
                self._full_names[parts[0]].append(key)
            starts = (parts[0][:length] for length in _NICKNAME_LENGTHS)
            for nickname in filter(str.isalpha, {*parts, *starts}):
                self._nicknames[nickname].append(number)
        self.latest_row.pop(self._numbers[key], None)
        self.latest_row[self._numbers[key]] = row

    def people(self, message: ParsedMessage, name: str | None) -> People:
        """Read a message against those who have spoken so far. A newcomer gets the next number."""
        key = _key(name)
        found = People(self._numbers.get(key, len(self.names)) if key else NOBODY)
        if not self.names:
            return found
        others = (number for number in reversed(self.latest_row) if number != found.speaker)
        found.listener = next(others, NOBODY) if key else NOBODY
        text = anyascii(message.text)
        vocatives = ["".join(groups) for groups in _VOCATIVES.findall(text.lower())]
        for word in dict.fromkeys([*vocatives, *message.words]):
            for number in () if word in found.names else self._called(word, text, found.names):
                found.names.add(word)
                if word not in vocatives:
                    found.named.setdefault(number, word)
                elif number != found.speaker and not found.addressed:
                    found.listener, found.addressed = number, True
        return found

    def _called(self, word: str, text: str, names: set[str]) -> list[int]:
        """Give the speakers whom a word names, and add the rest of a full name to `names`."""
        keys = self._full_names.get(word, ())
        if full := [key for key in keys if re.search(rf"(?i)\b{re.escape(key)}(?!\w)", text)]:
            names.update(content_words(" ".join(full)))
            return [self._numbers[key] for key in full]
        if word in self._numbers:
            return [self._numbers[word]]
        # Part of a name needs its capital: "Mel" may be Melanie, but "car" is not Caroline.
        if word in self._nicknames and re.search(rf"\b{re.escape(word.capitalize())}\b", text):
            return self._nicknames[word]
        return []


def _key(name: str | None) -> str:
    return anyascii(name or "").strip().lower() or (name or "").strip()
