"""The training loss within epochs. It is read from the device only if something listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

POINTS = 100
"""The most that one training's curve has."""


class LossPoint(NamedTuple):
    name: str
    done: int
    total: int
    epoch: float
    """How many epochs `done` steps are."""
    loss: float
    """The mean of the loss that was minimised, over the steps since the last point."""
    is_replayed: bool = False
    """Whether it comes from the checkpoint of an interrupted run."""


OnLoss = Callable[[LossPoint], None]
loss_listener: ContextVar[OnLoss | None] = ContextVar("loss_listener", default=None)


@contextmanager
def listening_to_losses(on_loss: OnLoss) -> Iterator[None]:
    """Call `on_loss` with each point of every training that starts in the block."""
    token = loss_listener.set(on_loss)
    try:
        yield
    finally:
        loss_listener.reset(token)
