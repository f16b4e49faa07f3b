"""The prose of a chat message, less its code, URLs and Markdown marks, and bounded in length.

All that is left out becomes spaces, so offsets stay true. Markdown parsers give no inline offsets.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

MAX_PARSED = 50_000
"""The most characters of a message that are parsed, without white space, code and URLs."""
LONG_TEXT = 20_000
"""No bound applies to a text of up to this many characters."""

# spaCy's tokenizer takes quadratic time in the length of text without a space.
_LONGEST_RUN = 500
_UNBROKEN = re.compile(rf"(?P<keep>(?<!\S)\S{{{_LONGEST_RUN}}})\S+")
_SYMBOL = r"(?:[^\w\s]|_)"
_MANY_SYMBOLS = re.compile(rf"(?P<keep>{_SYMBOL}{{8}}){_SYMBOL}+")

_FENCED_CODE = re.compile(
    r"""
      ^[ \t]*+(?P<fence>(?P<mark>[`~])(?P=mark){2,}+)[^`\n]*+\n .*? (?:
          # Only from the start of a run of marks, or a long run would take quadratic time.
          (?<![`~])(?=[`~]++[ \t\r]*+$) [`~]*?(?<!(?P=mark))(?P=fence)[`~]*+[ \t\r]*+
        | \Z)
    | ```(?:[^`]|`(?!``))++```
    | <pre\b .*? (?:</pre>|\Z)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_FORMULA = re.compile(
    rf"""
      \$\$[^$]++\$\$
      # Each escaped opening would scan the rest again, so in a long text it opens nothing.
    | \\\[(?:(?<!\\\\\[)|(?!(?s:.{{{LONG_TEXT}}}))) (?:[^\\]|\\[^\[\]])++\\\]
    | (?<![\w$])\$[a-zA-Z\\][^$\n]*+(?<![\s(=])\$(?!\w)   # not "$5" or "$HOME and $PATH"
    """,
    re.VERBOSE,
)
_CODE_LINE = re.compile(
    r"""^[ \t]*+(?:
        .*\{ | [})\]]++[,;]?
      | (?=.*(?:\w[(.]\S|=)).*;                        # a statement, not an item of a list
      | [\w$.\\\[\]]++[ ][-+*/:]?=[ ]\S++(?![ ][a-zA-Z]).*
      | [\w$.\\]++\(.*\)
      | (?:def|class)[ ][\w\\]++(?:\(.*)?:
      | (?:from[ ][\w.\\]++[ ]import[ ].*|import[ ][\w.\\]++(?:[ ]as[ ]\w++)?)
    )[ \t\r]*$""",
    re.VERBOSE | re.MULTILINE,
)
_INLINE_CODE = re.compile(r"(?<![\w`])`(?:(?P<keep>[\w.-]++(?: [\w.-]++){0,2})|[^\s`][^`\n]*+)`")
_LINK = re.compile(r"!?\[(?P<keep>[^\[\]\n]*+)\]\((?:[^\s()]|\([^\s()]*+\))++(?: \"[^\"\n]*\")?\)")
_URL = re.compile(r"<?\b(?:(?:https?|ftp)://|www\.)[^\s<>]*[^\s<>.,;:!?'\")\]]>?", re.IGNORECASE)
_TAG = re.compile(r"</?(?:a|b|br|code|div|em|h\d|i|img|li|ol|p|span|strong|ul)(?: [^<>]*+)?/?>")
TRANSCRIBERS_MARK = re.compile(
    r"""
      \{(?:comment|gap)\}
    | [{\[(<] [ ]? (?:
          applause|background[ _]noise|beep|blank_audio|breath(?:es|ing)?|chuckles?|clears[ ]throat
        | cough(?:s|ing)?|cross-?talk|disfmarker|inaudible|indistinct|laugh(?:s|ing|ter)?|music
        | noise|(?:non)?vocalsound|pause|sighs?|sil(?:ence)?|unintelligible|unk|vocalized-noise
      ) [ \d:]{0,10} [}\])>] (?!\()   # perhaps with a time, and not the text of a link
    """,
    re.VERBOSE | re.IGNORECASE,
)
_EMPHASIS = re.compile(r"(?<![\w*~\\])(?:[*_]++|~~)(?=\S)|(?<=[^\s*_\\])(?:[*_]++|~~)(?!\w)")
_LINE_MARKS = re.compile(r"(?m)^[ \t]*+(?:(?:#{1,6}|>+|[-*+\u2022]|\d{1,3}[.)])[ \t]++)+")
_TABLE_ROW = re.compile(r"(?m)^[ \t]*+\|.*")
_RULE = re.compile(r"(?m)^[ \t|:]*+[-=*_]{3}[-=*_|: \t\r]*+$")

_BREAK = "\u2029"
# A line that starts in lower case goes on with a wrapped sentence.
_PASSAGE = re.compile(rf"(?:[^\n{_BREAK}]++|\n(?=[ \t]*+[a-z])(?<!\n\n)(?<!\n\r\n))++")

_LONGEST_WORD = 100
# A piece ends with a sentence if it can, and otherwise with a word.
_PIECE = re.compile(r"(?s).{1,2000}(?:\Z|[.?!]\s)|.{1,2000}\s|.{1,2000}")


def prose_passages(given: str, counts: Counter[str]) -> Iterator[tuple[int, str]]:
    """Give the offset and text of each paragraph, heading, list item and table cell.

    What is left out is added to `counts`.
    """
    text, lines = given, "\n" in given.strip()

    def leave_out(pattern: re.Pattern[str], reason: str = "", filler: str = " ") -> None:
        nonlocal text
        text, found = pattern.subn(partial(_blanked, filler=filler), text)
        if reason and found:
            counts[reason] += found

    leave_out(_FENCED_CODE, "code_blocks_left_out", _BREAK)
    leave_out(_UNBROKEN, "long_runs_shortened")
    leave_out(_FORMULA, "formulas_left_out")
    if lines:
        leave_out(_CODE_LINE, "code_lines_left_out", _BREAK)
        leave_out(_RULE, filler=_BREAK)
        leave_out(_LINE_MARKS, filler=_BREAK)
        text = _TABLE_ROW.sub(lambda row: row[0].replace("|", _BREAK), text)
    leave_out(TRANSCRIBERS_MARK, "transcribers_marks_left_out")
    leave_out(_LINK, "urls_left_out")
    leave_out(_URL, "urls_left_out")
    leave_out(_INLINE_CODE, "inline_code_unmarked_or_left_out")
    leave_out(_TAG)
    leave_out(_MANY_SYMBOLS, "long_runs_shortened")
    leave_out(_EMPHASIS)
    for found in _PASSAGE.finditer(parsed_part(text, counts, _BREAK)):
        if found[0].strip():
            yield from pieces(found[0], found.start())


def _blanked(match: re.Match[str], filler: str) -> str:
    if (kept := match.groupdict().get("keep")) is None:
        return filler * len(match[0])
    return (filler * (match.start("keep") - match.start()) + kept).ljust(len(match[0]), filler)


def parsed_part(prose: str, counts: Counter[str], filler: str) -> str:
    """Give the prose with all but its start and its end turned into `filler`, if it is too long.

    What a long message asks or concludes stands before or after what was pasted into it.
    """
    if len(prose) <= MAX_PARSED or _size(prose) <= MAX_PARSED:
        return prose
    start, end = _half(prose), len(prose) - _half(prose[::-1])
    counts["messages_parsed_only_in_part"] += 1
    counts["characters_not_parsed"] += _size(prose[start:end])
    return prose[:start].ljust(end, filler) + prose[end:]


def pieces(passage: str, offset: int) -> Iterator[tuple[int, str]]:
    """Give the passage with its offset, in pieces if it is long.

    The tokenizer and the rules on trees take quadratic time in one endless word or sentence.
    """
    if len(passage) <= LONG_TEXT:
        yield offset, passage
    else:
        found = _PIECE.finditer(passage)
        yield from ((offset + piece.start(), piece[0]) for piece in found if piece[0].strip())


def _size(text: str) -> int:
    return sum(map(len, text.split()))


def _half(text: str) -> int:
    """Give the length of the start that holds half of MAX_PARSED, less any word that it splits."""
    end = next(islice(re.finditer(r"\S", text), MAX_PARSED // 2, None)).start()
    return next((at for at in range(end, end - _LONGEST_WORD, -1) if text[at - 1].isspace()), end)
