"""Finding the dialogues that are not in English, whose parses and graphs mean nothing."""

import runpy
from collections import Counter
from functools import cache
from pathlib import Path

import polars as pl
import spacy.lang
from spacy.lang.en.stop_words import STOP_WORDS

from dialogcore.storage.schemas import DIALOGUE_KEY

# A third or more of most English texts' words are stop words.
_SURELY_ENGLISH = 1 / 3
_FEWEST_WORDS, _LEAST_SHARE = 2, 0.15


def count_not_english(tokens: pl.DataFrame) -> int:
    """Count the dialogues whose prose is mostly in another script or another language's words.

    A lack of English words is not enough, since terse chats and pasted logs have few too.
    """
    word = pl.col("text")
    letters, latin = (word.str.count_matches(kind).sum() for kind in (r"\p{L}", r"\p{Latin}"))
    # Single letters are stop words of many languages, and also names of flags and variables.
    words = word.filter(word.str.contains(r"^\p{L}{2,}$"))
    english = words.str.to_lowercase().is_in(list(STOP_WORDS)).sum()
    dialogues = tokens.group_by(DIALOGUE_KEY).agg(
        other_script=latin < letters / 2, words=words, english=english
    )
    doubtful = dialogues.filter(
        ~pl.col("other_script"), pl.col("english") < _SURELY_ENGLISH * pl.col("words").list.len()
    )
    foreign = sum(_is_foreign(*row) for row in doubtful.select("words", "english").iter_rows())
    return int(dialogues["other_script"].sum()) + foreign


def _is_foreign(words: list[str], english: int) -> bool:
    """Tell whether one other language's stop words, with accented words, outnumber English's."""
    counts = Counter(word for word in map(str.lower, words) if word not in STOP_WORDS)
    # With a capital, it may be a name.
    accented = {word for word in words if word.islower() and not word.isascii()}
    for stop_words in _other_stop_words():
        found = accented | (counts.keys() & stop_words)
        uses = sum(counts[word] for word in found)
        # Commands and flags, as in "du" and "ls -la", are often two letters long.
        longer = sum(len(word) > 2 for word in found)
        if longer >= _FEWEST_WORDS and uses > max(english, _LEAST_SHARE * len(words)):
            return True
    return False


@cache
def _other_stop_words() -> list[set[str]]:
    """Give spaCy's list for each language. Importing them would compile every tokenizer too."""
    files = sorted(Path(spacy.lang.__path__[0]).glob("*/stop_words.py"))
    return [set(runpy.run_path(str(file))["STOP_WORDS"]) for file in files]
