"""Makes a file or folder appear whole or not at all, whatever kills or races the process."""

import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inferry._error import Error
from inferry._types import StrPath


def report(message: str) -> None:
    print(f"inferry: {message}", file=sys.stderr, flush=True)


def check_vacant(folder: StrPath) -> None:
    if os.path.exists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Error(f"{folder} exists and is not an empty folder")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _workplace(folder: Path) -> Iterator[None]:
    """Holds an empty `folder` against other processes, and removes it afterwards."""
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        # The last holder removes the folder, so the one that we waited for may be gone.
        if os.fstat(descriptor).st_nlink > 0:
            break
        os.close(descriptor)
    try:
        # A holder that was killed left its work here.
        shutil.rmtree(folder / "work", ignore_errors=True)
        (folder / "work").mkdir()
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Gives a path to create, which becomes `target` at the end unless nothing was made there.

    One process at a time is inside for a given target. The path's folder is its own to use.
    """
    folder = target.with_name(f".{target.name}.partial")
    try:
        with _workplace(folder):
            draft = folder / "work" / target.name
            yield draft
            if draft.exists():
                for path in (draft, *draft.rglob("*")):
                    _flush(path)
                draft.rename(target)
    except OSError as error:
        raise Error(f"cannot write {target}: {error}") from error
