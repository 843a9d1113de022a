"""The autograder zip. It carries this very copy of the code: the `minigrad` on PyPI is somebody else's."""

import importlib.util
import json
import zipfile
from pathlib import Path

from minigrad.course import _private, _settings
from minigrad.course._exercise import CourseError
from minigrad.course._grading import grade_anyway
from minigrad.course._settings import SETTINGS, Place
from minigrad.course._writing import HERE


def gradescope(folder: Place, out: Place) -> None:
    """Pack the course in `folder` for Gradescope. The zip holds the teacher's own solutions: it is not for students."""
    course = _settings.read(folder)
    if course.withheld:
        raise CourseError(f"{folder} is a student's copy, which cannot grade {course.withheld[0]}. Name your own.")
    if Path(out).suffix != ".zip":
        raise CourseError(f"The autograder is a zip, so its name must end in .zip, which {out} does not.")
    files = {f"course/{SETTINGS}": course.folder / SETTINGS}
    files |= _tree(course.folder / _private.PRIVATE, f"course/{_private.PRIVATE}")
    for package in "minigrad", "transformer":
        found = importlib.util.find_spec(package)
        assert found and found.origin
        files |= _tree(Path(found.origin).parent, f"library/{package}")

    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in "setup.sh", "run_autograder":
            script = zipfile.ZipInfo(name)
            script.create_system, script.external_attr = 3, 0o100755 << 16  # made on Unix, and executable
            archive.writestr(script, (HERE / "templates" / name).read_text(encoding="utf-8"))  # with no CRLF
        for name, path in files.items():
            archive.write(path, name)


def _tree(folder: Path, name: str) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {f"{name}/{path.relative_to(folder).as_posix()}": path for path in paths}


def autograde(root: Path) -> None:
    """What run_autograder runs."""
    results = grade_anyway(root / "submission", _settings.read(root / "source" / "course"))
    (root / "results" / "results.json").write_text(json.dumps(results.to_dict(), indent=2))
