"""Fine-tune BERT to tell praise from complaint: python docs/examples/classifier.py [MODEL]"""

import itertools
import random
import sys

import minigrad
import transformer
from minigrad import nn
from minigrad.nn import functional as F
from transformer.text import pad

THINGS = ["film", "book", "meal", "hotel", "concert", "service"]
OPINIONS = [["bad", "awful", "dull", "terrible"], ["good", "great", "lovely", "excellent"]]  # by label


class Classifier(nn.Module):
    """Figure 4b of the BERT paper: one new layer reads the vector of [CLS], and the rest learns to fill that vector."""

    def __init__(self, bert, classes):
        super().__init__()
        self.bert, self.tokenizer = bert.model, bert.tokenizer
        self.head = nn.Linear(self.bert.config.width, classes)

    def forward(self, texts):
        sentences = [self.tokenizer.encode(text) for text in texts]
        ids = minigrad.tensor(pad(sentences))  # [batch, length]
        keep_mask = minigrad.tensor(pad([[1] * len(sentence) for sentence in sentences]))
        return self.head(self.bert.hidden(ids, keep_mask)[:, 0])  # [batch, classes]


def reviews(things, opinions):
    """Generated (text, label) pairs. Put your own here."""
    return [
        (f"the {thing} was {very}{word}", label)
        for label, words in enumerate(opinions)
        for thing, very, word in itertools.product(things, ["", "very "], words)
    ]


def fine_tune(name, steps=30, learning_rate=3e-5):
    random.seed(0)
    minigrad.manual_seed(0)
    classifier, examples = Classifier(transformer.load(name), classes=2).train(), reviews(THINGS, OPINIONS)
    optimizer = minigrad.optim.AdamW(classifier.parameters(), lr=learning_rate)
    for step in range(1, steps + 1):
        texts, labels = zip(*random.sample(examples, 8), strict=True)
        loss = F.cross_entropy(classifier(texts), minigrad.tensor(labels))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    return classifier.eval()


@minigrad.no_grad()
def accuracy(classifier, examples):
    texts, labels = zip(*examples, strict=True)
    return (classifier(texts).argmax(-1) == minigrad.tensor(labels)).float().mean().item()


if __name__ == "__main__":
    classifier = fine_tune(sys.argv[1] if len(sys.argv) > 1 else "google-bert/bert-base-uncased")
    # None of these words was in the examples. What they mean, BERT can only have learned before.
    unseen = reviews(["play", "trip"], [["boring", "horrible", "poor"], ["wonderful", "superb", "delightful"]])
    print(f"{accuracy(classifier, unseen):.0%} right on {len(unseen)} reviews in new words")
