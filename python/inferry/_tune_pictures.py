"""Finds the pictures and their labels, and sets some aside for calibration."""

import hashlib
import os
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inferry._error import Error
from inferry._eval import evaluate
from inferry._eval_files import entries, is_picture, pictures_below, subfolder
from inferry._model import Model
from inferry._tune_agreement import digests

_MOST_TO_CALIBRATE = 64
_LABEL_FILES = (".csv", ".tsv", ".json", ".yaml", ".yml")
_MAIN_METRICS = ("top1", "map", "mask_map", "keypoint_map", "miou")


@dataclass
class Pictures:
    calibration: list[Path]
    judged: list[Path]
    answers: dict[Path, Any]
    """Digests of the model's own."""
    score: Callable[[Model], dict[str, float]] = lambda model: {}
    """The main metrics on the judged pictures, if they have labels."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Those of the model as it is."""
    notes: list[str] = field(default_factory=list)


class _Listed(Exception):
    """Ends an evaluation once it has read its labels."""


def _named_by(inputs: Sequence[Path]) -> list[Path]:
    found = []
    for path in inputs:
        if not path.is_dir():
            path.stat()
            found.append(path)
        elif any(is_picture(entry.name) for entry in entries(path)):
            found += pictures_below(path)
        else:
            # A data set's masks are pictures too.
            found += pictures_below(subfolder(path, "images", "jpegimages") or path)
    return found


def _labelled_in(dataset: Path, model: Model, options: dict[str, Any]) -> list[Path]:
    listed: list[Path] = []

    def choose(pictures: list[Path]) -> Iterable[Path]:
        listed.extend(filter(os.path.exists, pictures))
        raise _Listed

    try:
        evaluate(model, dataset, choose=choose, **options)
    except _Listed:
        if not listed:
            raise Error(f"{dataset}: it has no labelled pictures", "not_found") from None
    return listed


def _split(paths: list[Path], model: Model, most: int) -> Pictures:
    """A picture that is there twice could land on both sides, so it is taken once."""
    distinct: dict[bytes, Path] = {}
    for path in random.Random(0).sample(paths, len(paths)):
        if len(distinct) == most:
            break
        distinct.setdefault(hashlib.sha256(path.read_bytes()).digest(), path)
    answers = dict(zip(distinct.values(), digests(model, distinct.values()), strict=True))
    usable = [path for path, answer in answers.items() if not isinstance(answer, Error)]
    failures = [answer for answer in answers.values() if isinstance(answer, Error)]
    if not usable:
        raise failures[0] if failures else Error("there are no pictures to tune on", "not_found")
    count = min(len(usable) // 4, _MOST_TO_CALIBRATE)
    pictures = Pictures(usable[:count], usable[count:], answers)
    if failures:
        pictures.notes.append(f"Pictures that failed, left out: {len(failures)}; {failures[0]}.")
    return pictures


def _with_labels(
    dataset: Path, among: list[Path] | None, model: Model, options: dict[str, Any], most: int
) -> Pictures:
    paths = _labelled_in(dataset, model, options)
    if among is not None:
        wanted = {path.resolve() for path in among}
        paths = [path for path in paths if path.resolve() in wanted]
        if not paths:
            raise Error(f"{dataset} labels none of the given pictures; see --images", "not_found")
    pictures = _split(paths, model, most)

    def score(candidate: Model) -> dict[str, float]:
        metrics = evaluate(candidate, dataset, choose=lambda _: pictures.judged, **options).metrics
        return {name: value for name in _MAIN_METRICS if (value := metrics.get(name)) is not None}

    pictures.score, pictures.metrics = score, score(model)
    return pictures


def gather(
    inputs: Sequence[Path], labels: Path | None, model: Model, options: dict[str, Any], most: int
) -> Pictures:
    """`options` are those of `evaluate`. One input may be a data set itself."""
    first = inputs[0]
    if labels:
        if len(inputs) == 1 and first.is_dir() and not options.get("images"):
            options = {**options, "images": subfolder(first, "images") or first}
        return _with_labels(labels, _named_by(inputs), model, options, most)
    if len(inputs) == 1 and first.suffix.lower() in _LABEL_FILES and first.is_file():
        return _with_labels(first, None, model, options, most)
    notes = []
    if len(inputs) == 1 and first.is_dir() and model.task in ("classify", "detect", "segment"):
        try:
            return _with_labels(first, None, model, options, most)
        except Error as error:
            if any(options.get(name) for name in ("images", "names", "class_map", "column")):
                raise
            if not all(is_picture(entry.name) for entry in entries(first)):
                notes.append(f"Found no labels to use: {error}.")
    pictures = _split(_named_by(inputs), model, most)
    pictures.notes += notes
    return pictures
