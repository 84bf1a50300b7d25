"""A table with a picture and its class in each row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inferry._eval_classes import id_of, key_of
from inferry._eval_files import PictureFinder, fault, is_picture, numbered_lines, read_text

_CLASS_HEADING = re.compile(r"(true)?(label|class|category|target)s?(name|id|index|idx)?")
# So many rows are enough to tell the separator and the pictures' column.
_SAMPLE = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Labelled(NamedTuple):
    line: int
    picture: str
    word: str


def _rows(file: Path, separator: str) -> list[Row]:
    if separator == " ":
        # Both the name and the label may hold spaces, so the name ends with its extension.
        return [
            Row(number, re.split(r"(?<=\.\w{3})\s+|(?<=\.\w{4})\s+", line, maxsplit=1))
            for number, line in numbered_lines(file)
        ]
    reader = csv.reader(io.StringIO(read_text(file)), delimiter=separator, skipinitialspace=True)
    try:
        rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        return [row for row in rows if any(row.cells)]
    except csv.Error as error:
        raise fault(file, reader.line_num, f"a quote may be left open: {error}") from None


def _split(file: Path, weight: Callable[[str], int]) -> tuple[list[Row], int]:
    """The rows by the separator that shows the most pictures, and the column of those."""
    best: tuple[int, list[Row], int] = (0, [], 0)
    for separator in "\t,;| ":
        rows = _rows(file, separator)
        weights: Counter[int] = Counter()
        for row in rows[:_SAMPLE]:
            if len(row.cells) > 1:
                weights.update(dict(enumerate(map(weight, row.cells))))
        for column, total in weights.most_common(1):
            if total > best[0]:
                best = (total, rows, column)
    if best[0] == 0:
        raise fault(file, None, "no row has both a picture's file name and a class")
    return best[1:]


def _class_column(file: Path, heading: Row | None, first: Row, pictures: int, wanted: str) -> int:
    names = [key_of(cell) for cell in heading.cells] if heading else []
    if wanted:
        if key_of(wanted) in names:
            return names.index(key_of(wanted))
        if number := id_of(wanted):
            return number - 1
        raise fault(file, None, f"it has no column {wanted!r}")
    others = [column for column, cell in enumerate(first.cells) if cell and column != pictures]
    for column, name in enumerate(names):
        if _CLASS_HEADING.fullmatch(name):
            return column
    # A column without a heading, before the pictures, numbers the rows.
    named = [column for column in others if column < len(names) and names[column]]
    if heading and len(named) > 1:
        choices = ", ".join(heading.cells[column] for column in named)
        raise fault(file, heading.line, f"choose the classes' column with --column: {choices}")
    after = [column for column in others if column > pictures]
    return (named or after or others[-1:] or [pictures + 1])[0]


def read_table(file: Path, finder: PictureFinder, column: str) -> list[Labelled]:
    """What stands above the first picture is a title or a heading."""

    def weight(cell: str) -> int:
        return 2 * is_picture(cell) + (finder.find(cell) is not None)

    rows, pictures = _split(file, weight)
    start = next(index for index, row in enumerate(rows) if weight(row.cell(pictures)))
    above = rows[start - 1] if start > 0 else None
    heading = above if above and sum(map(bool, above.cells)) > 1 else None
    classes = _class_column(file, heading, rows[start], pictures, column)
    has_extensions = is_picture(rows[start].cell(pictures))

    for row in rows[:start]:
        # Left alone, such a row would drop out of the count unseen.
        if id_of(row.cell(classes)) is not None or any(map(is_picture, row.cells)):
            raise fault(file, row.line, f"there is no picture {row.cell(pictures)!r}")
    labelled = []
    for row in rows[start:]:
        name, word = row.cell(pictures), row.cell(classes)
        is_comment = row.cells[0].startswith("#") and not finder.find(name)
        if is_comment or (heading and row.cells == heading.cells):
            continue
        if not name or (has_extensions and not weight(name)):
            raise fault(file, row.line, f"{name!r} is not a picture's file name")
        if not word:
            raise fault(file, row.line, f"{name} has no class in column {classes + 1}")
        labelled.append(Labelled(row.line, name, word))
    return labelled
