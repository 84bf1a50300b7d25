"""COCO's JSON format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from inferry._eval_files import PictureFinder, fault
from inferry._eval_objects import Numbers, ObjectSet, Scene, Truth


def _numbers(values: Any, *shape: int) -> Numbers:
    numbers = np.array(values, np.float64).reshape(shape)
    if not np.isfinite(numbers).all():
        raise ValueError(f"expected numbers, got {values!r:.60}")
    return numbers


def _truth(annotation: dict[str, Any]) -> Truth:
    truth = Truth(int(annotation["category_id"]), _numbers(annotation["bbox"], 4))
    if truth.box[2:].min() < 0:
        raise ValueError("its bbox has a negative size")
    truth.is_crowd = bool(int(annotation.get("iscrowd") or 0))
    truth.area = float(annotation.get("area") or 0) or None
    if isinstance(shape := annotation.get("segmentation"), dict):
        truth.runs = {"size": [int(side) for side in shape["size"]], "counts": shape["counts"]}
    elif shape:
        truth.polygons = [_numbers(polygon, -1, 2) for polygon in shape]
    if annotation.get("keypoints"):
        truth.keypoints = _numbers(annotation["keypoints"], -1, 3)
    return truth


def _usual_folders(file: Path) -> list[Path]:
    # COCO itself has annotations/instances_val2017.json beside val2017/.
    split = file.stem.rpartition("_")[2]
    parents = [file.parent, file.absolute().parent.parent]
    names = [".", "images", split, f"images/{split}", "data"]
    return [parent / name for parent in parents for name in names if (parent / name).is_dir()]


def read_coco(file: Path, images: Path | None) -> ObjectSet:
    finder = PictureFinder([images] if images else _usual_folders(file))
    part = "it is not COCO JSON"
    try:
        content = json.loads(file.read_bytes())
        annotations = content["annotations"]
        names = {int(entry["id"]): str(entry["name"]) for entry in content["categories"]}
        scenes: dict[Any, Scene] = {}
        # pycocotools breaks ties between scores in this order.
        for entry in sorted(content["images"], key=lambda entry: entry["id"]):
            part = f"image {entry['id']}"
            size = (int(entry.get("width") or 0), int(entry.get("height") or 0))
            if entry["id"] in scenes:
                raise ValueError("its id is used twice")
            picture = finder.expected(entry["file_name"])
            scenes[entry["id"]] = Scene(picture, [], size if min(size) > 0 else None)
        for index, entry in enumerate(annotations):
            part = f"annotations[{index}]"
            truth = _truth(entry)
            if entry["image_id"] not in scenes or truth.category not in names:
                raise ValueError("its image_id or category_id is not listed")
            scenes[entry["image_id"]].truths.append(truth)
    except KeyError as error:
        raise fault(file, None, f"{part}: {error} is missing") from None
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise fault(file, None, f"{part}: {error}") from None
    finder.check_any((scene.picture for scene in scenes.values()), file)
    return ObjectSet(list(scenes.values()), names, in_fractions=False)
