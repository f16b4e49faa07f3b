import polars as pl

from pdc.graph.trees import Word, dialogue_trees
from tests.support import entry, tables_of


def parse(turns):
    tokens = tables_of(entry(turns), steps=["tokens"])["tokens"]
    return next(dialogue_trees(pl.DataFrame(tokens)))[1]


def long_list(length, text, pos, tag):
    """Give "x and x and ..." as the parser does, with each noun hanging from the one before."""
    morph = "Number=Plur" if tag == "NNS" else "Number=Sing"
    words = [Word(1, "question", 0, text, text, pos, "ROOT", 0, tag, morph, 0)]
    for token in range(1, 2 * length - 1, 2):
        head = token - 1
        words[head].children += [
            Word(1, "question", token, "and", "and", "CCONJ", "cc", head, "CC", "", 0),
            Word(1, "question", token + 1, text, text, pos, "conj", head, tag, morph, 0),
        ]
        words += words[head].children
    return words
