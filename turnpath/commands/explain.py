"""`turnpath explain`: choosing the kind of page."""

from collections import Counter
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions
from turnpath.commands.out_file import check_out_file
from turnpath.commands.selection import Choice


def explain_dialogues(
    source: Path,
    out: Path,
    model: Path | None,
    names: list[str],
    split: str | None,
    turn: int | None,
    answers: Path | None,
    features: Path | None,
    reading: ReadOptions | None = None,
) -> Counter[str]:
    """Write the page that suits the source and the model, and count what was left out."""
    check_out_file(out, source, model, answers)
    choice = Choice(names, split)
    if model and _is_stm(model):
        if turn:
            raise TurnpathError("--turn is for graphs. STM's page shows every turn; leave it out.")
        from turnpath.commands.explain_ranking import explain_ranking

        explain_ranking(source, choice, out, model, answers)
        return Counter()
    if answers or (source / "options").is_dir():
        raise TurnpathError("NOESIS examples are explained by an STM model. Name it with --model.")
    from turnpath.commands.explain_answers import explain_answers, explain_graphs

    if model:
        return explain_answers(source, choice, turn, out, model, features, reading)
    return explain_graphs(source, choice, turn, out, reading)


def _is_stm(model: Path) -> bool:
    # It brings in torch, which a page from tables alone does without.
    from dialogcore.storage.model_files import model_kind

    return model_kind(model) == "stm"
