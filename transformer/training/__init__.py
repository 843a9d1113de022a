"""Training. Start with loop.py; the other files prepare a run, time it, record it and save it."""

from transformer.training.loop import train_step
from transformer.training.start import train

__all__ = ["train", "train_step"]
