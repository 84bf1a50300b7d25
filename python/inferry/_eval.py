"""`evaluate`, and `inferry eval`."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from inferry import _native
from inferry._error import Error, require
from inferry._eval_classes import Classes, read_class_map, read_names
from inferry._eval_types import Evaluation, Trial
from inferry._model import Model, load
from inferry._native import Result
from inferry._types import StrPath

# Average precision covers the whole range of recall, so it needs the unsure objects too.
_LOW_SCORE = 0.001


def _class_count(model: Model) -> int | None:
    if model.labels:
        return len(model.labels)
    shape = model.session.outputs[0].shape if model.task == "classify" else None
    return shape[1] if shape and len(shape) == 2 and isinstance(shape[1], int) else None


def _score(trial: Trial, column: str, ignore: int | None) -> None:
    match task := trial.evaluation.task:
        case "classify":
            from inferry import _eval_classify

            _eval_classify.score(trial, column)
        case "detect":
            require("scoring a detector", "eval", "pycocotools", "yaml")
            from inferry import _eval_detect

            _eval_detect.score(trial)
        case "segment":
            require("scoring a segmenter", "eval", "PIL")
            from inferry import _eval_segment

            _eval_segment.score(trial, ignore)
        case _:
            raise Error(f"eval scores classify, detect and segment, not {task}", "unsupported")


def evaluate(
    model: Model | StrPath,
    dataset: StrPath,
    *,
    images: StrPath | None = None,
    names: StrPath | None = None,
    class_map: Mapping[Any, str | int] | None = None,
    column: str | int | None = None,
    ignore: int | None = 255,
    score: float | None = None,
    iou: float | None = None,
    max_objects: int | None = None,
    choose: Callable[[list[Path]], Iterable[Path]] | None = None,
) -> Evaluation:
    """Scores a model on labelled pictures: top-1 and top-5, COCO's mAP, or mIoU, by its task.

    A picture that fails counts as wrong, and is listed in `failures`. Labels that cannot be read
    raise. `choose` gets all of the pictures, and gives those to score. docs/evaluation.md describes
    the data sets and the other options.
    """
    try:
        for path in filter(None, (dataset, images)):
            Path(path).stat()
        loaded = model if isinstance(model, Model) else load(model)

        def stream(pictures: Iterable[Path]) -> Iterator[Result]:
            lowest = _LOW_SCORE if score is None else score
            return loaded.stream(pictures, top_k=5, score=lowest, iou=iou, max_objects=max_objects)

        trial = Trial(
            Path(dataset),
            Path(images) if images else None,
            read_names(Path(names)) if names else None,
            Classes(loaded.labels, _class_count(loaded), class_map or {}),
            stream,
            Evaluation(loaded.task or "raw outputs"),
            choose or list,
        )
        _score(trial, str(column or ""), ignore)
    except OSError as error:
        raise unreadable(error) from None
    return trial.evaluation


def unreadable(error: OSError) -> Error:
    code = "not_found" if isinstance(error, FileNotFoundError) else "invalid_argument"
    return Error(f"{error.filename}: {error.strerror}", code)


def class_map_of(arguments: list[str]) -> dict[str, str]:
    try:
        return read_class_map(arguments)
    except OSError as error:
        raise unreadable(error) from None


def command(model: _native.Model, dataset: Path, class_map: list[str], **options: Any) -> str:
    """The evaluation as JSON, which the native command prints."""
    loaded, pairs = Model(model, lambda: model), class_map_of(class_map)
    return json.dumps(evaluate(loaded, dataset, class_map=pairs, **options).to_dict())
