"""Whole models."""

from transformer.errors import InputError, require_choice
from transformer.models.config import Config
from transformer.models.encoder_decoder import EncoderDecoder
from transformer.models.recurrent import Bahdanau, Luong
from transformer.models.sequence_to_sequence import SequenceToSequence
from transformer.models.single_head import SingleHead

__all__ = ["Bahdanau", "Config", "EncoderDecoder", "Luong", "SequenceToSequence", "SingleHead", "build_model"]

# By the name that `--model` takes and a saved config records.
KINDS: dict[str, type[SequenceToSequence]] = {
    "transformer": EncoderDecoder,
    "single-head": SingleHead,
    "bahdanau": Bahdanau,
    "luong": Luong,
}


def build_model(kind: str, config: Config) -> SequenceToSequence:
    """A new model with random weights."""
    require_choice("model", kind, KINDS)
    count = KINDS[kind].count_parameters(config)
    if count > 10**9:
        raise InputError(f"These sizes make {count:,} parameters, and the limit is a billion. Choose smaller ones.")
    return KINDS[kind](config)
