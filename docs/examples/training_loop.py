"""All of training on one page: a transformer learns to translate lists of numbers."""

import itertools
import random

import minigrad
from transformer import Translator
from transformer.models import Config, EncoderDecoder
from transformer.text import Tokenizer, make_batch

random.seed(0)
minigrad.manual_seed(0)

german = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf", "six": "sechs", "ten": "zehn"}
pairs = [(" ".join(words), " ".join(german[word] for word in words)) for words in itertools.product(german, repeat=3)]
unseen = ["three one four", "two two five"]

tokenizer = Tokenizer.train(itertools.chain(*pairs), "word")
examples = tokenizer.encode_pairs(pair for pair in pairs if pair[0] not in unseen)
model = EncoderDecoder(Config(len(tokenizer), width=32, heads=2, layers=1, feed_forward=64))
optimizer = minigrad.optim.Adam(model.parameters(), lr=3e-3)

for step in range(1, 201):
    batch = make_batch(random.sample(examples, 32))
    loss = model.loss(batch)  # Forward: how surprised is the model by each true next word?
    optimizer.zero_grad()
    loss.backward()  # Backward: how does that surprise change with each weight?
    optimizer.step()  # Move each weight a little, the way that lessens it.
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

translations = Translator(model, tokenizer).translate(unseen)
print(translations)
