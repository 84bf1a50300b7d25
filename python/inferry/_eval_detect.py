"""COCO's mean average precision, of boxes and of masks and keypoints."""

from collections import Counter
from typing import Any

import numpy as np

from inferry._error import Error
from inferry._eval_annotations import of_found, of_truth
from inferry._eval_classes import IGNORED
from inferry._eval_coco import read_coco
from inferry._eval_files import fault, only_file, subfolder
from inferry._eval_objects import ObjectSet, Scene, Truth
from inferry._eval_precision import Kind, Precision
from inferry._eval_types import Trial
from inferry._eval_yolo import read_yolo

_PREFIXES: dict[Kind, str] = {"bbox": "", "segm": "mask_", "keypoints": "keypoint_"}
# For a picture that cannot be read. It decides only whether its missed objects are small or large.
_USUAL_SIZE = (640, 480)


def _read(trial: Trial) -> ObjectSet:
    dataset = trial.dataset
    file = dataset if dataset.suffix.lower() == ".json" else None
    if dataset.is_dir() and not subfolder(dataset, "labels"):
        file = only_file(subfolder(dataset, "annotations") or dataset, ".json")
    return read_coco(file, trial.images) if file else read_yolo(trial)


class _Categories:
    """Numbers the classes that are scored, and gives both sides' ids that number."""

    def __init__(self, trial: Trial, names: dict[int, str], truths: list[Truth]) -> None:
        classes = trial.classes
        self.of_truth: dict[int, int] = {}
        self.of_found: dict[int, int] = {}
        self.labels: list[str] = []
        used = sorted({truth.category for truth in truths})
        by_id = [each for each in used if not classes.mapped(names.get(each), each, "*")]
        if by_id and not (names and classes.labels):
            # COCO's own ids run from 1 to 90, where most models count its classes from 0 to 79.
            if names and sorted(names) != list(range(len(names))):
                cause = "its ids do not count from 0, and the model has no labels to match by name"
                raise fault(trial.dataset, None, f"{cause}; give it labels, or use --map")
            trial.note(
                f"matched the classes by id: the {'model' if names else 'data'} has no names"
            )

        unknown = []
        for category in used:
            ids = classes.of_category(category, names.get(category))
            if ids == IGNORED:
                continue
            name = names.get(category, str(category))
            number = self.of_found.get(min(ids, default=-1), len(self.labels))
            if number == len(self.labels):
                self.labels.append(classes.label(min(ids)) if ids and classes.labels else name)
            self.of_truth[category] = number
            self.of_found |= dict.fromkeys(ids, number)
            unknown += [] if ids else [name]
        if not self.of_found:
            cause = f"{classes.unknown(unknown[0])}; see --map" if unknown else "it has no objects"
            raise fault(trial.dataset, None, cause)
        if unknown == [names.get(0)] and len(names) == len(classes.labels) + 1:
            cause = f"its first name, {names[0]!r}, looks like a title, which would shift the ids"
            raise fault(trial.dataset, None, f"{cause}; remove it, or use --map")
        if unknown:
            trial.note(f"classes that the model lacks count as missed: {', '.join(unknown)}")


class _Scorer:
    def __init__(self, trial: Trial, objects: ObjectSet) -> None:
        self._trial = trial
        self._in_fractions = objects.in_fractions
        truths = [truth for scene in objects.scenes for truth in scene.truths]
        self._categories = _Categories(trial, objects.names, truths)
        self._has_found_any = False

        self._precisions: dict[Kind, Precision] = {"bbox": Precision("bbox")}
        self._maskless = sum(not (truth.polygons or truth.runs) for truth in truths)
        if self._maskless < len(truths):
            self._precisions["segm"] = Precision("segm")
        counts = Counter(len(truth.keypoints) for truth in truths if truth.keypoints is not None)
        if len(counts) > 1:
            raise fault(trial.dataset, None, f"its objects have {sorted(counts)} keypoints")
        self._keypoints = max(counts, default=0)
        if self._keypoints:
            self._precisions["keypoints"] = Precision("keypoints", self._keypoints)

    def add(self, scene: Scene, found: list[dict[str, Any]], width: int, height: int) -> None:
        if found and not self._has_found_any:
            self._keep_kinds_of(found[0])
        scale = np.array([width, height] if self._in_fractions else [1, 1], np.float64)
        truth_ids, found_ids = self._categories.of_truth, self._categories.of_found
        for kind, precision in self._precisions.items():
            try:
                truths = [
                    of_truth(truth, kind, scale, width, height, self._keypoints)
                    | {"category_id": truth_ids[truth.category]}
                    for truth in scene.truths
                    if truth.category in truth_ids
                ]
            except (TypeError, ValueError) as error:
                raise Error(f"the labels of {scene.picture}: {error}") from None
            guesses = [
                of_found(each, kind) | {"category_id": found_ids[each["id"]]}
                for each in found
                if each["id"] in found_ids
            ]
            precision.add(truths, guesses, width, height)

    def finish(self) -> None:
        if not self._has_found_any:
            self._keep_kinds_of({})
        evaluation = self._trial.evaluation
        evaluation.classes = [{"label": label} for label in self._categories.labels]
        for kind, precision in self._precisions.items():
            figures, by_class = precision.finish()
            evaluation.metrics |= {_PREFIXES[kind] + name: value for name, value in figures.items()}
            for number, value in by_class.items():
                evaluation.classes[number][f"{_PREFIXES[kind]}ap"] = value

    def _keep_kinds_of(self, found: dict[str, Any]) -> None:
        """The first object shows whether the model gives masks and keypoints."""
        self._has_found_any = True
        has_mask, points = "mask" in found, len(found.get("keypoints", ()))
        if "segm" in self._precisions and (not has_mask or self._maskless):
            del self._precisions["segm"]
            if has_mask:
                self._trial.note(f"masks are not scored: {self._maskless} objects have none")
        if "keypoints" in self._precisions and points != self._keypoints:
            del self._precisions["keypoints"]
            if points:
                counts = f"the model gives {points}, and the labels have {self._keypoints}"
                self._trial.note(f"keypoints are not scored: {counts}")


def score(trial: Trial) -> None:
    objects = _read(trial)
    objects.scenes = trial.chosen(objects.scenes, lambda scene: scene.picture)
    scorer = _Scorer(trial, objects)
    results = trial.results(scene.picture for scene in objects.scenes)
    for scene, result in zip(objects.scenes, results, strict=True):
        size = scene.size or ((result.width, result.height) if result.width else _USUAL_SIZE)
        scorer.add(
            scene, result.to_dict()["objects"] if trial.is_usable(result, *size) else [], *size
        )
    scorer.finish()
