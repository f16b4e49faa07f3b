"""The simplest ways to answer, to set beside PDC on a corpus that has no published baseline."""

from collections import Counter
from collections.abc import Sequence

from gensim.corpora import Dictionary
from gensim.models import TfidfModel
from gensim.similarities import SparseMatrixSimilarity

from dialogcore.text.cleanup import split_words

# Every test question is compared with each of these, so their number is bounded.
MAX_INDEXED = 50_000


def baseline_answers(
    training: Sequence[tuple[str, str]], questions: Sequence[str]
) -> dict[str, list[str]]:
    """Give each baseline's answers to the questions, from (question, answer) training pairs."""
    ((most_common, _),) = Counter(answer for _, answer in training).most_common(1)
    indexed = training[:: len(training) // MAX_INDEXED + 1]
    nearest = _nearest([question for question, _ in indexed], questions)
    return {
        "answer of the nearest training question": [
            most_common if index is None else indexed[index][1] for index in nearest
        ],
        "most common training answer": [most_common] * len(questions),
    }


def _nearest(texts: Sequence[str], queries: Sequence[str]) -> list[int | None]:
    """Give the place of the text with the highest TF-IDF cosine to each query, if any has one."""
    dictionary = Dictionary(map(split_words, texts))
    if not dictionary:
        return [None] * len(queries)
    tfidf = TfidfModel(dictionary=dictionary)
    documents, wanted = (
        [tfidf[dictionary.doc2bow(split_words(text))] for text in part] for part in (texts, queries)
    )
    index = SparseMatrixSimilarity(documents, num_features=len(dictionary))
    return [int(index[query].argmax()) if query else None for query in wanted]
