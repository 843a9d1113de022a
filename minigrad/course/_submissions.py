"""Finding a student's files in what they handed in: a folder or a zip, with the work at any depth."""

import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath, PurePosixPath

from minigrad.course._exercise import CourseError
from minigrad.course._private import PRIVATE

_LARGEST = 2**20  # bytes of one Python file


def gather(submission: Path, units: Collection[str], into: Path) -> None:
    """Copy the units' files, with any Python files beside them. The originals are then out of harm's way."""
    wanted = {f"{unit}.py" for unit in units}
    if submission.is_dir():
        files = {path.relative_to(submission): path for path in _within(submission)}
        if found := _chosen(files, wanted, submission):
            for name in found:
                _require_small(name, files[name].stat().st_size)
                shutil.copyfile(files[name], into / name.name)
        elif len(zips := [path for path in files.values() if path.suffix.lower() == ".zip"]) == 1:
            gather(zips[0], units, into)
        elif zips:
            raise _several(submission, *(path.relative_to(submission) for path in zips[:2]))
    elif unit := next(filter(submission.name.endswith, wanted), None):  # as in ada_07_softmax.py
        _require_small(submission, submission.stat().st_size)
        shutil.copyfile(submission, into / unit)
    else:
        _unpack(submission, wanted, into)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "site-packages")


def _within(folder: Path) -> Iterator[Path]:
    """Links are not followed: one could lead to somebody else's answers."""
    for path in sorted(folder.iterdir()):
        if not path.is_symlink() and not is_clutter(path.name):
            yield from _within(path) if path.is_dir() else filter(Path.is_file, [path])


def _unpack(archive: Path, wanted: set[str], into: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = {PurePosixPath(each.filename.replace("\\", "/")): each for each in opened.infolist()}
            for name in _chosen(members, wanted, archive):
                _require_small(name, members[PurePosixPath(name)].file_size)
                (into / name.name).write_bytes(opened.read(members[PurePosixPath(name)]))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):  # the last is for passwords and rare compression
        raise CourseError(f"{archive.name} is not a folder, a unit's file or a readable zip. Zip it again.") from None


def _chosen(names: Collection[PurePath], wanted: set[str], submission: Path) -> list[Path]:
    """Of files with the same name the shallowest counts, so a backup in a subfolder does no harm."""
    names = [name for name in names if name.suffix == ".py" and not any(map(is_clutter, name.parts))]
    units: dict[str, PurePath] = {}
    for name in sorted(names, key=lambda name: len(name.parts)):
        if name.name in wanted and name.parent.name != PRIVATE:
            first = units.setdefault(name.name, name)
            if first != name and len(first.parts) == len(name.parts):
                raise _several(submission, first, name)
    folders = {name.parent for name in units.values()}
    return [Path(name) for name in ({name.name: name for name in names if name.parent in folders} | units).values()]


def _several(submission: Path, first: PurePath, second: PurePath) -> CourseError:
    return CourseError(
        f"{submission.name or submission} holds both {first} and {second}. Keep only the one to be graded; or, if "
        "these are several students' submissions, add --csv FILE."
    )


def _require_small(name: PurePath, size: int) -> None:
    if size > _LARGEST:
        raise CourseError(f"{name} is {size:,} bytes long, and the limit is {_LARGEST:,}. Hand in only your code.")
