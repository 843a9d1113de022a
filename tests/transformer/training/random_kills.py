"""Kill a run again and again at random moments, and show that nothing is lost.

    python -m tests.transformer.training.random_kills

The run saves after every step, so most kills strike while it is writing.
"""

import csv
import random
import subprocess
import tempfile
import time
from pathlib import Path

import minigrad
import transformer
from tests.transformer.helpers import COMMAND, SMALL, SMALL_FLAGS, number_pairs, write_parallel


def kill_and_resume(folder, kills, steps):
    """Returns the step that the checkpoint held after each kill."""
    pairs, run, rng = number_pairs(), folder / "killed", random.Random(0)
    command = [*COMMAND, "train", *write_parallel(folder, pairs), *SMALL_FLAGS, "--out", run]
    command += ["--steps", str(steps), "--checkpoint-every", "1"]
    saved_steps = []
    for kill in range(kills):
        with subprocess.Popen([*command, *["--resume"] * bool(kill)], stderr=subprocess.PIPE, text=True) as process:
            ready = "Model:" if kill % 5 == 4 else "step"  # Now and then, strike as it starts up.
            assert any(line.startswith(ready) for line in process.stderr), "the run ended before it could be killed"
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        assert len(transformer.load(run).translate(["one two"])) == 1
        saved_steps.append(outcome(run)["step"])
    assert saved_steps == sorted(saved_steps)

    transformer.train(pairs, run, resume=True)
    transformer.train(pairs, folder / "undisturbed", **SMALL, steps=steps, checkpoint_every=1)
    assert outcome(run) == outcome(folder / "undisturbed")
    assert sorted(path.name for path in run.iterdir()) == sorted(
        path.name for path in (folder / "undisturbed").iterdir()
    )
    return saved_steps


def outcome(folder):
    """All that a run leaves behind, but for its timings, in a form that compares bit for bit."""
    state = {
        name: value for name, value in minigrad.load(folder / "training.safetensors").items() if "seconds" not in name
    }
    with (folder / "metrics.csv").open() as file:
        rows = [{name: value for name, value in row.items() if "second" not in name} for row in csv.DictReader(file)]
    return _bits(state | {"kept": minigrad.load(folder / "model.safetensors"), "metrics": rows})


def _bits(value):
    if isinstance(value, dict):
        return {name: _bits(item) for name, item in value.items()}
    return value.numpy().tobytes() if isinstance(value, minigrad.Tensor) else value


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print("Checkpoints opened at steps", kill_and_resume(Path(temporary), kills=50, steps=600))
    print("After 50 kills, the weights, optimiser, random state and metrics equal an undisturbed run's, bit for bit.")
