"""The size of a 6-layer transformer's page, and the seconds to write and open it.

python -m tests.benchmarks.explorer_scale
"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import minigrad
from minigrad.explain import trace
from minigrad.nn import functional as F
from transformer.models import Config, EncoderDecoder

CONFIGS = [
    Config(vocabulary_size=1000, width=128, heads=4, layers=6, feed_forward=512, dropout=0.1),
    Config(vocabulary_size=8000, width=512, heads=8, layers=6, feed_forward=2048, dropout=0.1),  # the paper's sizes
]
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def measure(config, page, file):
    model = EncoderDecoder(config)
    source, target = (minigrad.randint(4, config.vocabulary_size, (4, 32)) for _ in range(2))
    start = time.perf_counter()
    recorded = trace(lambda: F.cross_entropy(model(source, target).flatten(0, 1), target.flatten()))
    recorded.save(file)
    written = time.perf_counter()
    page.goto(file.as_uri())
    page.evaluate(PAINTED)
    opened = time.perf_counter()
    print(
        f"width {config.width}, {model.count_parameters(config) / 1e6:.0f}M parameters, {len(recorded.steps)} steps: "
        f"{file.stat().st_size / 1e6:.1f} MB, traced and written in {written - start:.1f} s, "
        f"opened in {opened - written:.1f} s"
    )


if __name__ == "__main__":
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for config in CONFIGS:
            measure(config, browser.new_page(), Path(folder, "page.html"))
