"""From files to sentences, from sentences to token ids, and from ids to batches."""

from transformer.text.batches import Batch, Example, group_by_length, make_batch, pad
from transformer.text.corpus import MAX_CHARACTERS, Corpus, Pair
from transformer.text.readers import read_dataset, read_parallel, read_words
from transformer.text.running_text import Text, read_text
from transformer.text.text_tokenizer import TextTokenizer
from transformer.text.tokenizer import END, PAD, START, UNKNOWN, Tokenizer
from transformer.text.windows import TextBatch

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
    "Text",
    "TextBatch",
    "TextTokenizer",
    "Tokenizer",
    "group_by_length",
    "make_batch",
    "pad",
    "read_dataset",
    "read_parallel",
    "read_text",
    "read_words",
]
