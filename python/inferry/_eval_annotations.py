"""Labelled and found objects as the annotations that pycocotools takes."""

from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from inferry._eval_objects import Numbers, Truth
from inferry._eval_precision import Annotation, Kind

# The share of its box that a figure is taken to fill where no area is given, as in Ultralytics.
_FIGURE_SHARE = 0.53


def _unpacked(text: str) -> list[int]:
    """Each number is a run less the one two before it, in five bits a letter, lowest first."""
    counts: list[int] = []
    number = shift = 0
    for letter in text:
        bits = ord(letter) - ord("0")
        number |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:
            number -= 1 << shift if bits & 0x10 else 0
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return counts


def _runs_of(truth: Truth, scale: Numbers, width: int, height: int) -> Any:
    """pycocotools trusts its input, and would hang on runs that do not add up."""
    if truth.runs is None:
        limits = np.array([width, height])
        polygons = [
            np.clip(polygon * scale, -limits, 2 * limits).ravel().tolist()
            for polygon in truth.polygons or []
            if len(polygon) >= 3
        ]
        return coco_masks.merge(coco_masks.frPyObjects(polygons or [[0.0] * 6], height, width))
    if truth.runs["size"] != [height, width]:
        raise ValueError(f"a mask has the size {truth.runs['size']}, not {[height, width]}")
    if isinstance(counts := truth.runs["counts"], str):
        counts = _unpacked(counts)
    if sum(counts) != width * height or min(counts) < 0:
        raise ValueError("a mask's runs do not add up to its size")
    return coco_masks.frPyObjects(truth.runs | {"counts": counts}, height, width)


def of_truth(
    truth: Truth, kind: Kind, scale: Numbers, width: int, height: int, keypoints: int
) -> Annotation:
    box = truth.box * np.tile(scale, 2)
    area = box[2] * box[3]
    annotation: Annotation = {"bbox": box.tolist(), "iscrowd": int(truth.is_crowd)}
    if kind == "segm":
        annotation["segmentation"] = _runs_of(truth, scale, width, height)
        area = coco_masks.area(annotation["segmentation"])
    if kind == "keypoints":
        points = np.zeros((keypoints, 3)) if truth.keypoints is None else truth.keypoints
        annotation["keypoints"] = (points * [*scale, 1]).ravel().tolist()
        annotation["num_keypoints"] = int((points[:, 2] > 0).sum())
        area *= _FIGURE_SHARE
    return annotation | {"area": truth.area or float(area)}


def of_found(found: dict[str, Any], kind: Kind) -> Annotation:
    """From an object of `Result.to_dict`, with the area that COCO's `loadRes` would give it."""
    x1, y1, x2, y2 = found["box"]
    annotation = {"bbox": [x1, y1, x2 - x1, y2 - y1], "score": found["score"]}
    area = (x2 - x1) * (y2 - y1)
    if kind == "segm":
        annotation["segmentation"] = found["mask"]
        area = coco_masks.area(found["mask"])
    if kind == "keypoints":
        points = np.nan_to_num(np.array(found["keypoints"], np.float64))
        annotation["keypoints"] = points.ravel().tolist()
        area = np.ptp(points[:, :2], axis=0).prod()
    return annotation | {"area": float(area)}
