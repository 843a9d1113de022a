"""From files to sentences, from sentences to token ids, and from ids to batches."""

from transformer.text.batches import Batch, Example, group_by_length, make_batch, pad
from transformer.text.corpus import MAX_CHARACTERS, Corpus, Pair
from transformer.text.readers import read_dataset, read_parallel, read_words
from transformer.text.tokenizer import END, PAD, START, UNKNOWN, Tokenizer

__all__ = [
    "END",
    "MAX_CHARACTERS",
    "PAD",
    "START",
    "UNKNOWN",
    "Batch",
    "Corpus",
    "Example",
    "Pair",
    "Tokenizer",
    "group_by_length",
    "make_batch",
    "pad",
    "read_dataset",
    "read_parallel",
    "read_words",
]
