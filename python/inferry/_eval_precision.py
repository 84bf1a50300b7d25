"""pycocotools' average precision, fed one picture at a time, so that no mask need be kept."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

type Kind = Literal["bbox", "segm", "keypoints"]
type Annotation = dict[str, Any]

_THRESHOLDS = 10
_AT_50, _AT_75 = 0, 5
# What `accumulate` reads of a picture's matches: the type, and the shape for each object.
_FIELDS = {
    "dtScores": (np.float64, ()),
    "dtMatches": (np.bool_, (_THRESHOLDS,)),
    "dtIgnore": (np.bool_, (_THRESHOLDS,)),
    "gtIgnore": (np.bool_, ()),
}


def _as_coco(annotations: list[Annotation], width: int, height: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "categories": [],
        "images": [{"id": 1, "width": width, "height": height}],
        # An object with the id 0 would count as unmatched.
        "annotations": [
            annotation | {"id": number, "image_id": 1}
            for number, annotation in enumerate(annotations, 1)
        ],
    }
    coco.createIndex()
    return coco


def _mean(values: NDArray[np.float64]) -> float | None:
    """pycocotools gives -1 where there was nothing to find."""
    return float(values[values >= 0].mean()) if (values >= 0).any() else None


class Precision:
    def __init__(self, kind: Kind, keypoints: int = 0) -> None:
        self._kind = kind
        self._keypoints = keypoints
        self._matches: dict[tuple[float, ...], dict[str, bytearray]] = defaultdict(
            lambda: defaultdict(bytearray)
        )

    def add(
        self, truths: list[Annotation], found: list[Annotation], width: int, height: int
    ) -> None:
        categories = {annotation["category_id"] for annotation in truths + found}
        for matches in filter(None, self._match(truths, found, width, height, categories).evalImgs):
            kept = self._matches[(int(matches["category_id"]), *matches["aRng"])]
            for name, (dtype, _) in _FIELDS.items():
                kept[name] += np.asarray(matches[name]).astype(dtype).T.tobytes()

    def finish(self) -> tuple[dict[str, float | None], dict[int, float | None]]:
        """The figures over all classes, and the average precision of each."""
        # All pictures are given as one, whose objects are within COCO's limit already.
        whole = self._match([], [], 1, 1, {int(key[0]) for key in self._matches})
        whole.params.maxDets = whole._paramsEval.maxDets = [2**62]
        whole.evalImgs = [
            {
                name: np.frombuffer(self._matches[category, *areas][name], dtype)
                .reshape(-1, *shape)
                .T
                for name, (dtype, shape) in _FIELDS.items()
            }
            for category in whole.params.catIds
            for areas in whole.params.areaRng
        ]
        with redirect_stdout(io.StringIO()):
            whole.accumulate()
        # By IoU threshold, recall, class and range of areas, of which the first is all.
        precision = whole.eval["precision"][..., 0]
        figures = {
            "map": _mean(precision[..., 0]),
            "map50": _mean(precision[_AT_50, ..., 0]),
            "map75": _mean(precision[_AT_75, ..., 0]),
        }
        for index, name in enumerate(whole.params.areaRngLbl[1:], 1):
            figures[f"map_{name}"] = _mean(precision[..., index])
        figures["recall"] = _mean(whole.eval["recall"][:, :, 0, 0])
        return figures, {
            int(category): _mean(precision[:, :, index, 0])
            for index, category in enumerate(whole.params.catIds)
        }

    def _match(
        self,
        truths: list[Annotation],
        found: list[Annotation],
        width: int,
        height: int,
        categories: set[int],
    ) -> COCOeval:
        with redirect_stdout(io.StringIO()):
            sides = (_as_coco(side, width, height) for side in (truths, found))
            matcher = COCOeval(*sides, self._kind)
            matcher.params.catIds = sorted(categories)
            if self._kind == "keypoints" and self._keypoints != len(matcher.params.kpt_oks_sigmas):
                # COCO's tolerances are for its own 17 points. These are Ultralytics' for others.
                matcher.params.kpt_oks_sigmas = np.full(self._keypoints, 1 / self._keypoints)
            matcher.evaluate()
        return matcher
