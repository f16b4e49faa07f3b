"""The content words of any text, with its code and URLs, found without a parse."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

from anyascii import anyascii
from Stemmer import Stemmer

from dialogcore.text.markup import TRANSCRIBERS_MARK
from pdc.graph.contrasts import DIGITS

# Function words, light verbs, fillers, and words about the talking itself.
_STOP_WORDS = frozenset("""
    a about above across actually after again against ah all almost along already also although
    always am among an and another answer answers any anybody anyone anything anyway anywhere are
    around as at back be because been before behind being below beside between beyond bit both but
    by can cannot come comes coming continue conversation conversations could detail details discuss
    discussed discusses discussing discussion discussions do doing down during each either elaborate
    else enough even ever every everybody everyone everything exactly example examples explain
    explained far few fifth first for former fourth from further get gets getting give gives giving
    go going gonna have having he hello her here hers herself hey hi him himself his hmm how however
    huh i if in into is it its itself just keep keeping keeps kind kinds last latter least less let
    lets like lot lots make makes making many may maybe me mean means mention mentioned might mine
    mm more most much must my myself neither never next no nobody none nor not nothing now of off
    often oh ok okay on once one ones only onto opinion or other others our ours ourselves out over
    own per perhaps please put puts putting quite rather really remind same say saying says second
    see seeing seem seemed seems sees several shall she should since so some somebody someone
    something sometimes still such summarise summarize summary sure take takes taking talk talked
    talking talks tell telling tells than thank thanks that the their theirs them themselves then
    there these they thing things think thinking thinks third this those though through throughout
    thus to too toward towards type types uh um under unless until up upon us very via was we well
    were what whatever when whenever where whether which while who whoever whom whose why will with
    within without would wow yeah yep yes yet you your yours yourself
""".split())  # fmt: skip  # noqa: SIM905
_NAMES = frozenset({"IT", "May", "US", "WHO", "Will"})
"""Stop words that are names when they are written so."""
NAME_WORDS = frozenset(name.lower() for name in _NAMES)
# Irregular forms, which a stemmer doesn't know, and numbers.
_BASE_FORMS = dict(pair.split(":") for pair in """
    ate:eat became:become began:begin begun:begin bitten:bite blew:blow bought:buy broke:break
    broken:break brought:bring built:build burnt:burn came:come caught:catch children:child
    chose:choose chosen:choose dealt:deal did:do does:do done:do drank:drink drawn:draw drew:draw
    driven:drive drove:drive dug:dig eaten:eat fallen:fall fed:feed feet:foot fell:fall felt:feel
    flew:fly flown:fly forgot:forget forgotten:forget fought:fight found:find froze:freeze
    frozen:freeze gave:give given:give goes:go gone:go got:get gotten:get grew:grow grown:grow
    had:have has:have heard:hear held:hold hid:hide hidden:hide hung:hang kept:keep knew:know
    knives:knife known:know learnt:learn led:lead left:leave lent:lend lost:lose made:make men:man
    meant:mean met:meet mice:mouse paid:pay ran:run rang:ring ridden:ride rode:ride said:say
    sang:sing sat:sit saw:see seen:see sent:send shook:shake shot:shoot shown:show slept:sleep
    sold:sell sought:seek spent:spend spoke:speak spoken:speak stole:steal stolen:steal stood:stand
    stuck:stick sung:sing swam:swim taken:take taught:teach teeth:tooth thought:think threw:throw
    thrown:throw told:tell took:take tore:tear torn:tear understood:understand went:go wives:wife
    woke:wake women:woman won:win wore:wear worn:wear written:write wrote:write
""".split()) | DIGITS  # fmt: skip  # noqa: SIM905
_MODAL = re.compile(
    r"(?:Will|May)(?= (?:I|you|he|she|it|we|they|the|this|that|there|my|your|an?)\b)"
)
_CHUNK = re.compile(r"\w[\w'\u2019.,:]{0,80}")
_TOKEN = re.compile(
    r"""
      \w+n't\b | '(?:s|d|m|re|ve|ll)\b | ^(?:s|m|re|ve|ll)$   # "it's", and AVSD's "it 's"
    | v?(\d+(?:[.,:]\d+)+) | (\w+)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PART = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_stemmer = Stemmer("english")


def content_words(text: str) -> list[str]:
    """Give a text's words in order, in lower-case ASCII. An identifier also gives its parts."""
    text = _MODAL.sub("", unicodedata.normalize("NFC", text).replace("n 't", "n't"))
    text = TRANSCRIBERS_MARK.sub(" ", text)
    return list(chain.from_iterable(map(_words_of, _CHUNK.findall(text))))


def stem(word: str) -> str:
    """Give what the forms of a word share: "adopt" for "adoption", and "buy" for "bought"."""
    return _stemmer.stemWord(_BASE_FORMS.get(word, word).replace("_", ""))


@lru_cache(100_000)
def _words_of(chunk: str) -> tuple[str, ...]:
    found = []
    for token in filter(None, map("".join, _TOKEN.findall(anyascii(chunk)))):
        if token in _NAMES or not token.replace("_", "0").isalnum():
            found.append(token.lower().replace(",", ""))
        elif parts := _PART.findall(token):
            words = dict.fromkeys(word.lower() for word in (token.strip("_"), *parts))
            found += [word for word in words if not _is_stop_word(word)]
    return tuple(found)


def _is_stop_word(word: str) -> bool:
    return word in _STOP_WORDS or _BASE_FORMS.get(word) in _STOP_WORDS
