"""Training figures by epoch, for DVC's plots, the terminal and the Prefect UI."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dvclive import Live
from scmrepo.exceptions import SCMError

from dialogcore.errors import TurnpathError
from dialogcore.training.loop import Epoch, quiet_lightning
from turnpath.flows.runtime.reporting import report_table, tell


@contextmanager
def epoch_logger(folder: Path, printed: dict[str, str]) -> Iterator[Callable[[Epoch], None]]:
    """Yield a callback that plots every figure, and prints those that `printed` has labels for."""
    quiet_lightning()
    logging.getLogger("dvclive").setLevel(logging.ERROR)
    try:
        live = Live(str(folder), dvcyaml=None, save_dvc_exp=False)
    except SCMError as error:
        raise TurnpathError(f"git: {error}. DVCLive needs a commit; make one.") from None

    epochs: list[Epoch] = []

    def on_epoch(epoch: Epoch) -> None:
        epochs.append(epoch)
        live.step = int(epoch["epoch"])
        for name in epoch.keys() - {"epoch"}:
            live.log_metric(name, epoch[name])
        figures = (f"{words} {epoch[name]:.3f}" for name, words in printed.items() if name in epoch)
        tell(f"epoch {epoch['epoch']}: {', '.join(figures)}")

    yield on_epoch
    report_table("epochs", epochs)
