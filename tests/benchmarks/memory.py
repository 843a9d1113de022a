"""With the cycle collector off, a transformer's memory should stay flat: python tests/benchmarks/memory.py"""

import gc
import resource

import minigrad
from minigrad.nn import functional as F
from transformer.models import Config, EncoderDecoder

if __name__ == "__main__":
    model = EncoderDecoder(Config(vocabulary_size=100, width=32, heads=2, layers=1, feed_forward=64, dropout=0.1))
    optimizer = minigrad.optim.AdamW(model.parameters())
    gc.collect()
    gc.disable()
    for step in range(1, 1001):
        ids = minigrad.randint(4, 100, (16, 12))
        optimizer.zero_grad()
        F.cross_entropy(model(ids, ids).flatten(0, 1), ids.flatten()).backward()
        optimizer.step()
        if step in (10, 100, 1000):
            print(f"after {step:,} steps: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.1f} MB")
    print(f"{gc.collect()} objects were waiting for the cycle collector")
