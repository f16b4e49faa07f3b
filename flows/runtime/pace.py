"""The time that a job has left, from its pace so far, and how often to say so."""

import math
from dataclasses import dataclass


class Pace:
    def __init__(self) -> None:
        self._start: tuple[int, float] | None = None

    def describe(self, done: int, total: int, units: str, now: float) -> list[str]:
        """Give how much is done and, once that has grown, the time left. `now` is in seconds.

        What was done before the first call, as by an interrupted run, doesn't count for the pace.
        """
        self._start = self._start or (done, now)
        before, started = self._start
        phrases = [f"{done:,} of {total:,} {units} done"]
        if before < done < total:
            seconds = (now - started) / (done - before) * (total - done)
            phrases.append(f"about {_duration(seconds)} left")
        return phrases


@dataclass
class Throttle:
    """Lets a report through after `seconds`, or sooner if another tenth of the job is done."""

    seconds: float
    _share: float = 0
    _time: float = -math.inf

    def is_due(self, share: float, now: float) -> bool:
        if now - self._time < self.seconds and share - self._share < 0.1:
            return False
        self._share, self._time = share, now
        return True


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
