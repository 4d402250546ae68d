"""Replaces several files of a folder as one step."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_STAGE = ".clgen-stage"  # being prepared; the folder's own files are untouched
_COMMIT = ".clgen-commit"  # complete; its files are being moved into place


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Make the folder, hold it against other writers, and clear up after one that was killed."""
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        shutil.rmtree(folder / _STAGE, ignore_errors=True)
        if (folder / _COMMIT).exists():
            _move_all(folder / _COMMIT / "new", folder)
            shutil.rmtree(folder / _COMMIT)
        yield


def is_unfinished(folder: Path) -> bool:
    """Whether a writer has moved only some of its files into place."""
    return (folder / _COMMIT).exists()


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of the files, or on any exception none."""
    stage, commit = folder / _STAGE, folder / _COMMIT
    added = []
    try:
        stage.mkdir()
        for name, content in files.items():
            if (folder / name).exists():
                shutil.copy2(folder / name, _with_parent(stage / "old" / name))
            else:
                added.append(folder / name)
            _with_parent(stage / "new" / name).write_bytes(content)
        stage.rename(commit)
        _move_all(commit / "new", folder)
    except BaseException:
        if commit.exists():
            commit.rename(stage)
            _move_all(stage / "old", folder)
            for path in added:
                path.unlink(missing_ok=True)
            for parent in {path.parent for path in added} - {folder}:
                with suppress(OSError):
                    parent.rmdir()
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        shutil.rmtree(commit, ignore_errors=True)


def _move_all(source: Path, folder: Path) -> None:
    for path in sorted(source.rglob("*")):
        if path.is_file():
            os.replace(path, _with_parent(folder / path.relative_to(source)))


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """Locks the folder itself, which leaves no file behind. Windows cannot do that."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
