"""What the comparisons share: a fresh process for each run, libraries taking turns, and Markdown tables."""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

ROUNDS = 3


def alone(function, *arguments):
    """Call it in a new process, so that no run inherits another's threads, heap or caches."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def in_turns(*calls):
    """Make each (function, *arguments) alone, one after another, for some rounds. Returns each one's results."""
    return list(zip(*([alone(*call) for call in calls] for _ in range(ROUNDS)), strict=True))


def median(runs, name):
    return statistics.median(run[name] for run in runs)


def time_steps(step, seconds=1.0):
    """The first five losses, and the median time of a step once two have warmed up or compiled."""
    losses, times = [], []
    while len(times) < 5 or sum(times[2:]) < seconds:
        start = time.perf_counter()
        losses.append(step())
        times.append(time.perf_counter() - start)
    return {"losses": losses[:5], "seconds": statistics.median(times[2:])}


def require_agreement(what, ours, theirs, tolerance=1e-3):
    """A ratio of times means nothing unless both sides did the same work."""
    if not all(abs(a - b) <= tolerance * abs(b) for a, b in zip(ours, theirs, strict=True)):
        raise SystemExit(f"The losses disagree in {what}: minigrad has {ours}, and its peer {theirs}.")


def missing(package):
    """Why a peer is skipped, or None if it is there."""
    return None if find_spec(package) else f"skipped: no {package}"


def print_table(header, rows):
    """Each row is printed as soon as it has been measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
