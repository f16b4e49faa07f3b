"""`turnpath explain`: one offline page about some dialogues, and about a model's mistakes."""

from collections import Counter
from pathlib import Path

from dialogcore.errors import TurnpathError
from turnpath.api.out_path import check_out_file
from turnpath.explain.page import write_page
from turnpath.explain.request import Request


def explain_dialogues(request: Request, out: Path) -> Counter[str]:
    """Write the page that suits the source and the model, and count what was left out."""
    check_out_file(out, request.source, request.model, request.answers, *request.videos)
    counts: Counter[str] = Counter()
    # The pages of models bring in torch, which a page from tables alone does without.
    if request.model and _is_stm(request.model):
        if request.turn or request.videos:
            flag = "--turn" if request.turn else "--video"
            raise TurnpathError(f"{flag} is for graphs, and not for STM's page. Leave it out.")
        from turnpath.explain.ranking import ranking_page

        page = ranking_page(request, request.model)
    elif request.answers or (request.source / "options").is_dir():
        raise TurnpathError("NOESIS examples are explained by an STM model. Name it with --model.")
    elif request.model:
        from turnpath.explain.answers import answers_page

        page = answers_page(request, request.model, counts)
    else:
        from turnpath.explain.graphs import graphs_page

        page = graphs_page(request, counts)
    write_page(page, out)
    return counts + page.selection.counts()


def _is_stm(model: Path) -> bool:
    from dialogcore.storage.model_files import model_kind

    return model_kind(model) == "stm"
