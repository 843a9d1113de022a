"""The learning rate, and the clock that a timed run fits it to."""

import time


def learning_rate(progress: float, peak: float, warmup: float) -> float:
    """A straight line up to the peak, then a straight line down to zero, as `progress` goes from 0 to 1.

    The warm-up gives Adam time to learn the gradients' scale. The decay averages out the noise of single batches.
    """
    return peak * (progress / warmup if progress < warmup else (1 - progress) / (1 - warmup))


class Clock:
    """The seconds that a run has used, counted from the start of its command, and across resumes."""

    def __init__(self, started: float) -> None:
        self._started = started  # by time.monotonic()
        self._lap_began = started
        self.earlier = 0.0  # used before the last resume
        self.training = 0.0  # spent in the loop, and not on starting up

    def elapsed(self) -> float:
        return self.earlier + time.monotonic() - self._started

    def lap(self) -> float:
        """The seconds since the last lap."""
        began, self._lap_began = self._lap_began, time.monotonic()
        return self._lap_began - began

    def progress(self, deadline: float) -> float:
        """The share of the time for training that has gone, if it must end when `elapsed` reaches the deadline."""
        left = deadline - self.elapsed()
        return self.training / (self.training + left) if left > 0 else 1.0
