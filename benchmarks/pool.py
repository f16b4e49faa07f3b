"""Recall and CPU time of ranking against one pool, made of a corpus's own replies.

Run `python -m benchmarks.pool MODEL TABLES`. The pool holds every distinct right answer of the
training split and of the split that is scored.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from dialogcore.reports.bootstrap import bootstrap, group_sums
from dialogcore.storage.tables import read_table
from stm.data.examples import Corpus, read_corpus
from stm.evaluation.submissions import read_answers
from stm.inference.pool_ranking import SHORTLIST, TFIDF_WEIGHT, PoolIndex, pool_scores
from stm.model.folder import load_models

Result = TypeVar("Result")


def cpu_timed(job: str, work: Callable[[], Result]) -> Result:
    start = time.process_time()
    result = work()
    print(f"{job}: {time.process_time() - start:.1f} CPU seconds", flush=True)
    return result


def replies(tables: Path, split: str, answers_file: Path | None = None) -> dict[str, str]:
    """Give the text of each example's right answer, by the example's id."""
    texts = read_table(tables, "candidates", split).sort_by("candidate")["text"].to_pylist()
    options = read_table(tables, "options", split)
    if answers_file:
        answers = read_answers(answers_file)
        rows = [
            o for o in options.to_pylist() if o["candidate_id"] in answers[o["dialogue_id"]].ids
        ]
    else:
        rows = options.filter(options["correct"]).to_pylist()
    return {row["dialogue_id"]: texts[row["candidate"]] for row in rows}


def retrieval_ranks(scores: Iterable[np.ndarray], right: Iterable[int]) -> np.ndarray:
    """Candidates of equal score count against the right one."""
    return np.array([(row >= row[own]).sum() for row, own in zip(scores, right, strict=True)])


def show(ranks: dict[str, np.ndarray], corpus: Corpus, shortlist: int) -> None:
    """Print each method's recall, and its gap to the first with a 95% interval."""
    limits, groups = (1, 10, shortlist), [example.conversation for example in corpus.examples]
    names = [f"R@{limit}" for limit in limits]
    sums = {method: group_sums(own[:, None] <= limits, groups) for method, own in ranks.items()}
    print(f"{len(groups):,} examples of {len(set(groups)):,} conversations")
    for method, own in sums.items():
        figures = bootstrap(names, own, next(iter(sums.values())))
        cells = (
            "{} {:.3f} ({:+.3f} to {:+.3f})".format(
                n, figures["scores"][n], *figures["gap_intervals"][n]
            )
            for n in names
        )
        print(f"  {method:28}", *cells, sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("tables", type=Path, help="such as tables/noesis")
    parser.add_argument("--split", default="valid")
    parser.add_argument("--answers", type=Path, help="the TSV, for a split that has no answers")
    parser.add_argument("--shortlist", type=int, default=SHORTLIST)
    parser.add_argument("--others", type=int, help="put only so many training replies in the pool")
    parser.add_argument("--examples", type=int, help="rank the shortlists of only so many")
    parser.add_argument("--weights", type=float, nargs="+", default=[0, TFIDF_WEIGHT])
    parser.add_argument("--cache", type=Path, help="a folder for the pool's vectors")
    asked = parser.parse_args()
    members, corpus = load_models(asked.model), read_corpus(asked.tables, asked.split)
    own = replies(asked.tables, asked.split, asked.answers)
    others = sorted({*replies(asked.tables, "train").values()} - {*own.values()})
    random.Random(0).shuffle(others)
    pool = sorted([*set(own.values()), *others[: asked.others]])
    right = np.searchsorted(np.array(pool, object), [own[e.id] for e in corpus.examples])
    print(f"The pool has {len(pool):,} candidates.")

    plain = cpu_timed("TF-IDF, indexing", lambda: PoolIndex([], pool))
    index = cpu_timed("model, indexing", lambda: PoolIndex(members, pool, asked.cache))
    methods = {"TF-IDF": plain.scores(corpus)}
    if index.has_vectors:
        methods |= {f"vectors + {w:g} TF-IDF": index.scores(corpus, w) for w in asked.weights}
    ranks = {
        method: cpu_timed(f"{method}, retrieving", partial(retrieval_ranks, scores, right))
        for method, scores in methods.items()
    }
    show(ranks, corpus, asked.shortlist)

    count = min(asked.examples or len(right), len(right))
    chosen = sorted(random.Random(0).sample(range(len(right)), count))
    sample = corpus.part([corpus.examples[number] for number in chosen])
    scores, _ = cpu_timed(
        f"retrieving and ranking for {count:,} examples",
        lambda: pool_scores(members, index, sample, asked.shortlist),
    )
    final = [
        sum(score >= found[own] for score in found.values()) if own in found else np.inf
        for found, own in zip(scores, right[chosen], strict=True)
    ]
    ranks = {method: found[chosen] for method, found in ranks.items()}
    show(ranks | {"shortlist, ranked": np.array(final)}, sample, asked.shortlist)


if __name__ == "__main__":
    main()
