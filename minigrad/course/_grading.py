"""Taking work in: the marks of one student, and the gradebook of a class."""

import csv
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from minigrad.course import _sandbox, _settings
from minigrad.course._exercise import CourseError
from minigrad.course._marking import Verdict
from minigrad.course._sandbox import Job
from minigrad.course._settings import SETTINGS, Course, Place
from minigrad.course._submissions import gather, is_clutter
from minigrad.course._units import FINALE, UNITS

VERSION = 1
_SECONDS = 540  # for everything, so that results are written within Gradescope's ten minutes
_FINALE_JOB = Job(FINALE, FINALE, seconds=60)


@dataclass(frozen=True)
class Mark:
    """How one exercise went. `output` is the hint."""

    unit: str
    name: str
    score: float
    max_score: float
    passed: bool
    output: str
    visibility: str

    def __str__(self) -> str:
        line = f"  {'ok ' if self.passed else '...'} {self.name:<26}{self.score:>6g} / {self.max_score:g}"
        if len(self.output) < 40 and "\n" not in self.output:
            return f"{line}  {self.output}".rstrip()
        return f"{line}\n{textwrap.indent(self.output, ' ' * 8)}"


@dataclass(frozen=True)
class Results:
    """One student's marks. `output` is whatever concerns them all."""

    tests: tuple[Mark, ...]
    output: str = ""

    @property
    def score(self) -> float:
        return round(sum(each.score for each in self.tests), 4)

    @property
    def max_score(self) -> float:
        return round(sum(each.max_score for each in self.tests), 4)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints, which is also what Gradescope reads."""
        tests = [asdict(each) for each in self.tests]
        for test in tests:
            test["status"] = "passed" if test.pop("passed") else "failed"
        totals = {"score": self.score, "max_score": self.max_score}
        return {"version": VERSION, **totals, "output": self.output, "tests": tests}

    def __str__(self) -> str:
        lines = []
        for unit in dict.fromkeys(each.unit for each in self.tests):
            lines += [unit, *(str(each) for each in self.tests if each.unit == unit)]
        percent = f" ({100 * self.score // self.max_score:g}%)" if self.max_score else ""
        return "\n".join([*lines, "", self.output, f"Score: {self.score:g} / {self.max_score:g}{percent}"])


def grade(folder: Place, course: Place | None = None, only: Sequence[str] | None = None) -> Results:
    """Grade a student's folder or zip: all of it, or `only` these units and exercises.

    The units and points are those of `course`, the teacher's folder. Without one, they are the student's own.
    """
    if not Path(folder).exists():
        raise CourseError(f"There is no {folder}. Name the folder or zip that holds the work.")
    if course is None and Path(folder).is_file():
        raise CourseError(
            f"{folder} is a file. To grade one unit of your own, name its folder and add --only UNIT. "
            "To grade work that was handed in, name your copy of the course with --course."
        )
    settings = _settings.read(folder if course is None else course)
    names = list(settings.points)
    if only is not None:
        picked = _settings.pick(only, list(dict.fromkeys([*settings.units, *names, *settings.withheld])))
        names = [name for unit, each in settings.units.items() for name in each if unit in picked or name in picked]
    notes = [f"{unit} is not counted here: only your teacher can grade it." for unit in settings.withheld]
    if course is None:
        notes.append(f"The units and points are those of {Path(folder, SETTINGS)}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as answers:
        gather(Path(folder), settings.units, Path(answers))
        return _results(settings, _verdicts(settings, names, Path(answers)), "\n".join(notes))


def grade_anyway(submission: Path, course: Course) -> Results:
    """For work that was handed in. If it cannot even be opened, that too is a result."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as answers:
        try:
            gather(submission, course.units, Path(answers))
        except (CourseError, OSError) as error:
            return _results(course, dict.fromkeys(course.points, Verdict(0, "Not graded.")), str(error))
        missing = [f"{unit}.py" for unit in course.units if unit != FINALE and not Path(answers, f"{unit}.py").exists()]
        note = f"Missing: {', '.join(missing)}" if missing else ""
        return _results(course, _verdicts(course, list(course.points), Path(answers)), note)


def _verdicts(course: Course, names: list[str], answers: Path) -> dict[str, Verdict]:
    """The finale comes last, and only once each of its functions has passed some check as the student's own."""
    deadline, units = time.time() + _SECONDS, list(course.units)
    cast = [name for unit in units if unit in UNITS for name in course.units[unit]] if FINALE in names else []
    jobs = [Job(unit, name, course.seconds) for unit in units if unit != FINALE for name in course.units[unit]]
    jobs = [job for job in jobs if job.name in names + cast]
    found = _sandbox.run(jobs, answers, course.folder, units, deadline)
    verdicts = {job.name: verdict for job, verdict in zip(jobs, found, strict=True)}
    if waiting := [name for name in cast if not verdicts[name].share]:
        others = f" and {len(waiting) - 3} more" if len(waiting) > 3 else ""
        verdicts[FINALE] = Verdict(0, f"It runs all your functions, and waits for {', '.join(waiting[:3])}{others}.")
    elif cast:
        (verdicts[FINALE],) = _sandbox.run([_FINALE_JOB], answers, course.folder, units, deadline)
    return {name: verdicts[name] for name in names}


def _results(course: Course, verdicts: dict[str, Verdict], note: str) -> Results:
    marks = []
    for unit, names in course.units.items():
        for name in filter(verdicts.__contains__, names):
            (share, hint), points = verdicts[name], course.points[name]
            score, hint = round(float(share * points), 4), _printable(hint)
            marks.append(Mark(unit, name, score, round(points, 4), share == 1, hint, course.visibility))
    return Results(tuple(marks), _printable(note))


def _printable(text: str) -> str:
    """What a student prints must not steer the teacher's terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def gradebook(
    folder: Place, course: Place, out: Place, progress: Callable[[str, Results], object] | None = None
) -> dict[str, Results]:
    """Grade each folder or zip in `folder`, and write a CSV file with a row for each, under its name."""
    settings, folder = _settings.read(course), Path(folder)
    if Path(out).exists():
        raise CourseError(f"{out} exists, and may hold marks of your own. Remove it, or name another file.")
    submissions = [
        path
        for path in sorted(folder.iterdir())
        if not is_clutter(path.name) and path.suffix != ".csv" and path.resolve() != settings.folder.resolve()
    ]
    if not submissions or any((folder / f"{unit}.py").exists() for unit in settings.units):
        raise CourseError(f"{folder} must hold a folder or a zip for each student. For one student, leave out --csv.")
    book = {}
    with Path(out).open("x", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # the mark at the start tells Excel that it is UTF-8
        table.writerow(["student", "score", "max_score", *settings.points, "note"])
        for path in submissions:
            zipped = path.is_file() and path.suffix.lower() == ".zip" and path.with_suffix("") not in submissions
            name = path.stem if zipped else path.name
            results = book[name] = grade_anyway(path, settings)
            scores = [each.score for each in results.tests]
            table.writerow([_as_text(name), results.score, results.max_score, *scores, _as_text(results.output)])
            file.flush()
            if progress:
                progress(_printable(name), results)
    return book


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell
