"""How good a model is on pairs that it was not trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import minigrad
from transformer.models import EncoderDecoder
from transformer.settings import BEAM
from transformer.text import Corpus, Example, Pair, group_by_length, make_batch
from transformer.text.batches import affordable
from transformer.translator import Translator


@dataclass(frozen=True)
class Scores:
    pairs: int
    loss: float  # cross-entropy per target token, in nats, without label smoothing
    bleu: float
    chrf: float
    signature: str  # sacreBLEU's record of how BLEU was computed

    def __str__(self) -> str:
        return f"loss {self.loss:.3f}\nBLEU {self.bleu:.2f} ({self.signature})\nchrF {self.chrf:.2f}"


def evaluate(translator: Translator, pairs: Iterable[Pair], beam: int = BEAM) -> Scores:
    """The loss on these pairs, and cased sacreBLEU and chrF of the model's own translations."""
    from sacrebleu.metrics import BLEU, CHRF

    corpus = Corpus.from_pairs(pairs)
    translations = translator.translate([source for source, _ in corpus], beam)
    references = [[target for _, target in corpus]]
    bleu = BLEU(force=True)  # Without `force`, it warns of sentences that end in " .".
    return Scores(
        pairs=len(corpus),
        loss=mean_loss(translator.model, translator.tokenizer.encode_pairs(corpus)),
        bleu=bleu.corpus_score(translations, references).score,
        chrf=CHRF().corpus_score(translations, references).score,
        signature=str(bleu.get_signature()),
    )


@minigrad.no_grad()
def mean_loss(model: EncoderDecoder, examples: Sequence[Example]) -> float:
    """Cross-entropy per target token, with dropout off."""
    model.eval()
    total, tokens = 0.0, 0
    for group in group_by_length(examples, affordable(1024, model.config.vocabulary_size)):
        batch = make_batch([examples[index] for index in group], model.device)
        total += model.loss(batch).item() * len(batch.labels)
        tokens += len(batch.labels)
    return total / tokens
