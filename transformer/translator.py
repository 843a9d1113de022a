"""A model with its tokenizer: text in, text out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import minigrad
from minigrad import Tensor
from transformer.decoding import beam_search
from transformer.errors import InputError, require_whole
from transformer.models import SequenceToSequence
from transformer.settings import BEAM
from transformer.text import END, START, Tokenizer, group_by_length, pad
from transformer.text.batches import affordable
from transformer.text.corpus import objection


@dataclass
class Translator:
    """What `train` and `load` return."""

    model: SequenceToSequence
    tokenizer: Tokenizer
    longest_target: int = 0  # in the training data, in tokens

    def translate(self, texts: Iterable[str], beam: int = BEAM) -> list[str]:
        """A translation for each text, in order. A blank text gives a blank one. `beam=1` is greedy decoding."""
        if isinstance(texts, str):
            raise InputError("translate takes a list of texts. For one, write translate([text]).")
        require_whole("beam", beam, most=100)
        sources = [self._encode(text, f"Text {number}") for number, text in enumerate(texts, start=1)]
        translations = [""] * len(sources)
        for group in group_by_length([(ids, ids) for ids in sources], affordable(8192, len(self.tokenizer)) // beam):
            if group := [index for index in group if sources[index] != [END]]:
                for index, ids in zip(group, self._search([sources[index] for index in group], beam), strict=True):
                    translations[index] = self.tokenizer.decode(ids)
        return translations

    @minigrad.no_grad()
    def attention(self, text: str) -> tuple[list[str], list[str], NDArray[np.floating]]:
        """The tokens of a text and of its translation, and where the decoder looked as it wrote each one.

        The weights are [layer, head, target token, source token].
        """
        source = self._encode(text, "The text")
        [target] = self._search([source], BEAM)
        memory, keep_mask = self.model.encode(self._tensor([source]))
        weights = []
        hooks = [
            block.cross_attention.sublayer.register_forward_pre_hook(
                lambda layer, inputs: weights.append(layer.weights(inputs[0], memory))
            )
            for block in self.model.decoder
        ]
        try:
            self.model.decode(self._tensor([[START, *target]]), memory, keep_mask)
        finally:
            for hook in hooks:
                hook.remove()
        return self.tokenizer.tokens(source), self.tokenizer.tokens([*target, END]), minigrad.cat(weights).cpu().numpy()

    def _encode(self, text: str, name: str) -> list[int]:
        if not isinstance(text, str):
            raise InputError(f"{name} is not a string: {text!r:.60}.")
        if reason := objection(text):
            raise InputError(f"{name} is {reason}. Give the model a sentence at a time.")
        return self.tokenizer.encode(text)

    def _search(self, sources: list[list[int]], beam: int) -> list[list[int]]:
        # The limit only stops a model that repeats itself for ever, so it lies beyond any likely translation.
        limits = [max(self.longest_target, 2 * len(ids) + 10) for ids in sources]
        return beam_search(self.model.eval(), self._tensor(sources), limits, beam)

    def _tensor(self, sentences: list[list[int]]) -> Tensor:
        return minigrad.tensor(pad(sentences), device=self.model.device)
