"""Time and memory of grading the whole course: python tests/benchmarks/course.py [--endless]. Needs Linux.

Memory is the peak total of the grader and all its processes, with the pages that they share counted once.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from minigrad import course


def kilobytes(process):
    with contextlib.suppress(OSError, IndexError):  # it may end at any moment
        own = int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return own + sum(map(kilobytes, Path(f"/proc/{process}/task/{process}/children").read_text().split()))
    return 0


def measure(title, folder):
    with tempfile.TemporaryFile() as printed:
        started, peak = time.perf_counter(), 0
        grader = subprocess.Popen(
            [sys.executable, "-m", "minigrad", "course", "grade", folder, "--json"], stdout=printed
        )
        while grader.poll() is None:
            peak = max(peak, kilobytes(grader.pid))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        printed.seek(0)
        results = json.load(printed)
    print(f"{title:<22}{results['score']:>4g} / {results['max_score']:g}{seconds:>8.1f} s{peak / 1000:>6.0f} MB")


with tempfile.TemporaryDirectory() as scratch:
    stubs, solutions = Path(scratch, "stubs"), Path(scratch, "solutions")
    course.new(stubs)
    course.new(solutions, solved=True)
    measure("untouched stubs", stubs)
    measure("the solutions", solutions)
    if "--endless" in sys.argv:
        for path in solutions.glob("[0-9]*.py"):
            path.write_text(
                "".join(f"def {name}(*_, **__):\n    while True: pass\n" for name in course.exercises(stubs))
            )
        measure("every exercise endless", solutions)
