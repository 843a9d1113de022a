"""Whole models."""

from transformer.errors import InputError, require_choice
from transformer.models.config import Config
from transformer.models.encoder_decoder import EncoderDecoder

__all__ = ["Config", "EncoderDecoder", "build_model"]

KINDS = {"transformer": EncoderDecoder}  # by the name that `--model` takes and a saved config records


def build_model(kind: str, config: Config) -> EncoderDecoder:
    """A new model with random weights."""
    require_choice("model", kind, KINDS)
    count = KINDS[kind].count_parameters(config)
    if count > 10**9:
        raise InputError(f"These sizes make {count:,} parameters, and the limit is a billion. Choose smaller ones.")
    return KINDS[kind](config)
