"""Handing a course out."""

from collections.abc import Sequence
from pathlib import Path

from minigrad.course import _private, _settings, _source
from minigrad.course._exercise import CourseError
from minigrad.course._settings import SETTINGS, Course, Place
from minigrad.course._units import FINALE, UNITS

HERE = Path(__file__).parent


def new(
    folder: Place, solved: bool = False, units: Sequence[str] | None = None, course: Place | None = None
) -> dict[Path, bool]:
    """Write handouts and stubs, or solutions. Return each file, and whether it was written: one that exists is kept.

    The course is the teacher's one in `course`, or the folder's own if it has one, or else these built-in `units`.
    """
    folder = Path(folder)
    if course is None and (folder / SETTINGS).exists():
        course = folder
    if course is not None and units is not None:
        raise CourseError(f"{Path(course, SETTINGS)} already picks the units. Edit it, and leave out --units.")
    files = _files(_settings.built_in(folder, units) if course is None else _settings.read(course), solved)
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a folder to write the course in.")
    folder.mkdir(parents=True, exist_ok=True)
    return {folder / name: _create(folder / name, text) for name, text in files.items()}


def _files(course: Course, solved: bool) -> dict[str, str]:
    files = {
        "README.md": _text(HERE / "templates" / "README.md"),
        "test_course.py": _text(HERE / "templates" / "test_course.txt"),
        SETTINGS: course.text(),
    }
    for unit in course.units:
        if unit in UNITS or unit == FINALE:
            files[f"{unit}.md"] = _text(HERE / "handouts" / f"{unit}.md")
        if unit in UNITS:
            files[f"{unit}.py"] = _source.unit_text(unit, solved)
    for unit in course.private:
        source = _private.path_of(course.folder, unit)
        files[source.name] = _text(source) if solved else _private.stub_text(course.folder, unit)
        if (handout := source.with_suffix(".md")).exists():
            files[handout.name] = _text(handout)
    return files


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
