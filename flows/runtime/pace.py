"""The time that a job has left, from its pace so far."""

import math


class Pace:
    def __init__(self) -> None:
        self._start: tuple[int, float] | None = None

    @property
    def is_started(self) -> bool:
        return self._start is not None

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


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
