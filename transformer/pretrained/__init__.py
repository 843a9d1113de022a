"""GPT-2 and BERT as Hugging Face's `transformers` stores them: opening such a folder, and writing one."""

from transformer.pretrained.exporting import write_pretrained
from transformer.pretrained.hub import locate
from transformer.pretrained.opening import open_pretrained

__all__ = ["locate", "open_pretrained", "write_pretrained"]
