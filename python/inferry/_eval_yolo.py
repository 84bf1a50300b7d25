"""YOLO's format: a text file for each picture, with a line for each object."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from inferry._eval_classes import id_of, read_names
from inferry._eval_files import (
    fault,
    files_below,
    numbered_lines,
    pictures_below,
    read_text,
    subfolder,
)
from inferry._eval_objects import Numbers, ObjectSet, Scene, Truth
from inferry._eval_types import Trial

_NAME_FILES = ("names.txt", "classes.txt", "obj.names", "data.yaml", "dataset.yaml")
_SPLITS = ("val", "valid", "validation")
# Labelling tools let a shape reach a little past the edge; a value in pixels is far past it.
_LARGEST_FRACTION = 1.5


def _keypoint_width(values: Numbers, stated: list[int] | None) -> int:
    """How many numbers each point after the box has, or 0 if the row has no keypoints."""
    if stated and len(values) == 4 + stated[0] * stated[1]:
        return stated[1]
    is_triples = len(values) > 4 and len(values) % 3 == 1
    is_polygon = len(values) % 2 == 0 and not np.isin(values[6::3], (0, 1, 2)).all()
    return 3 if is_triples and not is_polygon else 0


def _truth(line: str, keypoint_shape: list[int] | None) -> Truth:
    first, *rest = line.replace(",", " ").replace(";", " ").split() or [""]
    category = id_of(first)
    if category is None:
        raise ValueError(f"expected a class id first, got {first!r}")
    if line.count(",") and line.count(",") != len(rest):
        raise ValueError("write numbers with a point, as in 0.5")
    values = positions = np.array([float(word) for word in rest])
    truth = Truth(category, values[:4].copy())
    if width := _keypoint_width(values, keypoint_shape):
        points = values[4:].reshape(-1, width)
        truth.keypoints = points if width == 3 else np.c_[points, (points >= 0).all(1)]
        positions = np.r_[values[:4], points[:, :2].ravel()]
    elif len(values) >= 6 and len(values) % 2 == 0:
        truth.polygons = [corners := values.reshape(-1, 2)]
        truth.box = np.r_[(corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0)]
    elif len(values) != 4:
        raise ValueError(f"expected class, x, y, width and height, got {1 + len(values)} numbers")
    if not (np.abs(positions) <= _LARGEST_FRACTION).all() or truth.box[2:].min() < 0:
        raise ValueError("positions and sizes must be fractions of the picture, from 0 to 1")
    truth.box[:2] -= truth.box[2:] / 2
    return truth


def _truths(file: Path, names: dict[int, str], keypoint_shape: list[int] | None) -> list[Truth]:
    truths = []
    for number, line in numbered_lines(file):
        if line.startswith("#") or not line.strip(",; \t"):
            continue
        try:
            truths.append(_truth(line, keypoint_shape))
        except ValueError as error:
            raise fault(file, number, str(error)) from None
        if names and truths[-1].category not in names:
            raise fault(file, number, f"class {truths[-1].category} is past the {len(names)} names")
    return truths


def _swapped(folder: Path, old: str, new: str) -> Path:
    """With the last folder called `old` in its path replaced, if that gives one that exists."""
    for part in (folder, *folder.parents):
        if part.name.casefold() == old:
            other = subfolder(part.parent, new)
            swapped = other / folder.relative_to(part) if other else folder
            return swapped if swapped.is_dir() else folder
    return folder


def _description(file: Path) -> dict[str, Any]:
    """What an Ultralytics data.yaml says, or just the names of a list."""
    if file.suffix.lower() not in (".yaml", ".yml"):
        return {"names": read_names(file)}
    try:
        content = yaml.safe_load(read_text(file))
        names = content["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        points, width = content.get("kpt_shape") or (0, 3)
        return dict(content) | {
            "names": {int(class_id): str(name) for class_id, name in pairs},
            "kpt_shape": [int(points), 2 if width == 2 else 3] if points else None,
        }
    except (KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        raise fault(file, None, f"expected YAML with the classes' names: {error}") from None


def _validation_folder(file: Path, description: dict[str, Any]) -> Path:
    split = str(description.get("val"))
    # Ultralytics takes `path` from a folder of its own, and Roboflow writes a "../" too many.
    roots = [file.parent / str(description.get("path") or "."), file.parent]
    for folder in (root / name for root in roots for name in (split, split.removeprefix("../"))):
        if folder.is_dir():
            return folder
    raise fault(file, None, f"its val must be a folder, and there is none at {split}")


def _pictures_folder(dataset: Path, trial: Trial) -> Path:
    folder = subfolder(dataset, "images") or _swapped(dataset, "labels", "images")
    if split := subfolder(folder, *_SPLITS):
        trial.note(f"took only the pictures in {split}")
        return _pictures_folder(split, trial)
    return folder


def read_yolo(trial: Trial) -> ObjectSet:
    dataset = trial.dataset.absolute()
    if dataset.is_dir():
        images = trial.images or _pictures_folder(dataset, trial)
        beside = subfolder(dataset, "labels") or dataset
        labels = beside if trial.images else _swapped(images, "images", "labels")
        folders = (labels, dataset, *labels.parents[:2])
        nearby = (folder / name for folder in folders for name in _NAME_FILES)
        listed = None if trial.names else next(filter(Path.is_file, nearby), None)
        description = _description(listed) if listed else {}
    else:
        description = _description(dataset)
        split = _pictures_folder(_validation_folder(dataset, description), trial)
        images, labels = trial.images or split, _swapped(split, "images", "labels")
    names = trial.names or description.get("names", {})

    files = {
        file.relative_to(labels).with_suffix(""): file
        for file in files_below(labels)
        if file.suffix.lower() == ".txt" and file.name not in _NAME_FILES
    }
    pictures = [(file.relative_to(images).with_suffix(""), file) for file in pictures_below(images)]
    stems = {stem for stem, _ in pictures}
    if not stems & files.keys():
        expected = "expected COCO JSON, or pictures with a YOLO text file each"
        raise fault(trial.dataset, None, f"{expected}, as images/a.jpg and labels/a.txt")
    if bare := stems - files.keys():
        trial.note(f"pictures without a label file, taken to show nothing: {len(bare)}")
    # Among the pictures, other text files may be anything. Apart, they stand for lost pictures.
    if labels != images:
        pictures += [(stem, images / stem) for stem in files if stem not in stems]
    shape = description.get("kpt_shape")
    scenes = [
        Scene(picture, _truths(files[stem], names, shape) if stem in files else [])
        for stem, picture in pictures
    ]
    return ObjectSet(scenes, names, in_fractions=True)
