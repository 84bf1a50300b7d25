"""Reading the text files of a data set, and finding its pictures."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from inferry import _native
from inferry._error import Error


def is_picture(name: str) -> bool:
    return "\0" not in name and _native.has_picture_extension(name.encode(errors="replace"))


def fault(file: Path, line: int | None, cause: str) -> Error:
    return Error(f"{file}{'' if line is None else f', line {line}'}: {cause}")


def read_text(file: Path) -> str:
    """With any line ends as newlines."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        text = "\0"
    # UTF-16 without its mark is valid UTF-8, with a NUL after each letter.
    if "\0" in text:
        raise fault(file, None, "it is not UTF-8 text; save it as UTF-8")
    return text


def numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    """Trimmed, and without the empty ones."""
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line := line.strip().lstrip("\ufeff"):
            yield number, line


def entries(folder: Path) -> list[Path]:
    """In name order, without the hidden ones."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def files_below(folder: Path) -> Iterator[Path]:
    for path in entries(folder):
        if not path.is_dir():
            yield path
        # A link to a folder that holds it would be a loop.
        elif not folder.resolve().is_relative_to(path.resolve()):
            yield from files_below(path)


def pictures_below(folder: Path) -> list[Path]:
    return [file for file in files_below(folder) if is_picture(file.name)]


def subfolder(parent: Path, *names: str) -> Path | None:
    """The first of `names` that is there, in any letter case."""
    folders = {path.name.casefold(): path for path in entries(parent) if path.is_dir()}
    return next((folders[name] for name in names if name in folders), None)


def only_file(folder: Path, *extensions: str) -> Path | None:
    files = [path for path in entries(folder) if path.suffix.lower() in extensions]
    if len(files) > 1:
        raise fault(folder, None, f"name one of {', '.join(file.name for file in files)}")
    return files[0] if files else None


class PictureFinder:
    """Finds a picture that is named with any slashes and letter case, or without its extension."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders = list(folders)
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, name: str) -> Path | None:
        for folder in self.folders:
            path = folder / name.replace("\\", "/")
            names = self._listing(path.parent).get(path.name.casefold(), [])
            if path.name in names:
                return path
            if len(names) == 1:
                return path.parent / names[0]
        return None

    def expected(self, name: str) -> Path:
        """A picture that is missing gets a path too, so that it fails in its turn."""
        return self.find(name) or self.folders[0] / name

    def check_any(self, pictures: Iterable[Path], labels: Path) -> None:
        if not any(map(os.path.exists, pictures)):
            where = f"none of its pictures is in {self.folders[0]}"
            raise Error(f"{labels}: {where}; name their folder with --images", "not_found")

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for name in filter(is_picture, os.listdir(folder) if os.path.isdir(folder) else []):
                for key in (name, name.rpartition(".")[0]):
                    listing.setdefault(key.casefold(), []).append(name)
        return self._listings[folder]
