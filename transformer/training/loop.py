"""The training loop."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import minigrad
from minigrad import nn, optim
from transformer.models import EncoderDecoder
from transformer.text import Batch
from transformer.training.progress import progress_bar
from transformer.training.run import Run
from transformer.training.schedule import learning_rate


def fit(run: Run) -> None:
    """Train until the run's steps or minutes are used up, or until Ctrl-C."""
    settings = run.settings
    with progress_bar() as show, _deferred_interrupt() as interrupted:
        for batch in run.batches():
            progress = run.progress()
            if progress >= 1 or interrupted.is_set():
                break
            rate = learning_rate(progress, settings.learning_rate, settings.warmup)
            loss = train_step(run.model, run.optimizer, batch, rate, settings.label_smoothing)
            run.record(loss, rate, tokens=len(batch.labels))
            show(progress, run.metrics.describe(run.step))
            run.checkpoint_if_due()
        run.close(finished=progress >= 1)
    if progress < 1:
        raise KeyboardInterrupt(f"Stopped and saved at step {run.step:,}. To go on, add --resume to the same command.")


def train_step(
    model: EncoderDecoder, optimizer: optim.Optimizer, batch: Batch, rate: float, label_smoothing: float = 0.0
) -> float:
    """One step of gradient descent at this learning rate. Returns the loss before it."""
    optimizer.zero_grad()
    loss = model.loss(batch, label_smoothing)
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)

    loss_value, norm_value = minigrad.stack([loss.detach(), norm]).tolist()  # The step's one wait for a GPU.
    if not math.isfinite(loss_value + norm_value):
        raise FloatingPointError(f"the loss is {loss_value:.3g} and its gradient's norm {norm_value:.3g}")

    for group in optimizer.param_groups:
        group["lr"] = rate
    optimizer.step()
    return loss_value


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Make the first Ctrl-C set a flag, so that it cannot strike halfway through an update. A second acts at once."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # Only the main thread hears signals.
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)
