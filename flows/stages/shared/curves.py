"""Training figures by epoch and by step, for DVC's plots, the terminal and the Prefect UI."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dvclive import Live
from scmrepo.exceptions import SCMError

from dialogcore.errors import TurnpathError
from dialogcore.training.loop import Epoch, quiet_lightning
from dialogcore.training.loss_curve import LossPoint, listening_to_losses
from turnpath.flows.runtime.reporting import report_loss, report_table, tell


@contextmanager
def epoch_logger(folder: Path, printed: dict[str, str]) -> Iterator[Callable[[Epoch], None]]:
    """Yield a callback that plots every figure, and prints those that `printed` has labels for.

    The loss within epochs is plotted and printed too, for any training in the block.
    """
    quiet_lightning()
    logging.getLogger("dvclive").setLevel(logging.ERROR)
    try:
        live = Live(str(folder), dvcyaml=None, save_dvc_exp=False)
    except SCMError as error:
        raise TurnpathError(f"git: {error}. DVCLive needs a commit; make one.") from None

    epochs: list[Epoch] = []
    # With replicas, each callback runs in a thread of its own.
    lock, last_line = threading.Lock(), _LastLine()

    def plot(step: float, figures: Mapping[str, float]) -> None:
        with lock:
            live.step = step
            for name, value in figures.items():
                live.log_metric(name, value)

    def on_epoch(epoch: Epoch) -> None:
        epochs.append(epoch)
        plot(int(epoch["epoch"]), {name: x for name, x in epoch.items() if name != "epoch"})
        figures = (f"{words} {epoch[name]:.3f}" for name, words in printed.items() if name in epoch)
        tell(f"epoch {epoch['epoch']}: {', '.join(figures)}")
        last_line.reset()

    def on_loss(point: LossPoint) -> None:
        plot(round(point.epoch, 6), {point.name: point.loss})
        report_loss(point.loss)
        if last_line.is_old(point.done / point.total) and not point.is_replayed:
            # The UI's log has the loss in its lines of progress.
            step = point.name.removesuffix("_loss").replace("_", " ")
            print(f"{step} {point.done:,} of {point.total:,}: loss {point.loss:.3f}", flush=True)
            last_line.reset()

    with listening_to_losses(on_loss):
        yield on_epoch
    report_table("epochs", epochs)


class _LastLine:
    """When the last line of figures was printed, so that short epochs get no lines in between."""

    def __init__(self) -> None:
        self.latest_share = 0.0
        self.reset()

    def reset(self) -> None:
        self.time, self.share = time.monotonic(), self.latest_share

    def is_old(self, share: float) -> bool:
        """Tell if a minute or a tenth of the training has passed, or another training has begun."""
        self.latest_share = share
        return not 0 <= share - self.share < 0.1 or time.monotonic() - self.time >= 60
