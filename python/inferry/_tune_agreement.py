"""How far two models' answers for one picture are the same, for each task."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inferry._model import Model
from inferry._native import Object, Result, TextLine

type Array = NDArray[Any]

# An object near the model's threshold comes and goes by chance. So both sides give faint ones too,
# and only those that one side is sure of count.
_FAINT_SCORE = 0.1
_SURE_SCORE = 0.4
_SCORE_TOLERANCE = 0.15
_LEAST_OVERLAP = 0.7
_LEAST_COSINE = 0.99
_TOLERANCE = 0.05  # Of a map's range, or of a box's diagonal.
_GRID = 128


class Match(NamedTuple):
    same: float
    total: float
    drift: float
    """It grows with changes that are too small to count as another answer."""


class _Thing(NamedTuple):
    """An object or a line of text."""

    kind: object
    score: float
    box: Array
    points: Array
    mask: Array | None = None
    embedding: Array | None = None


def _thinned(values: Any) -> Array:
    array = np.asarray(values)
    return array[:: max(1, len(array) // _GRID), :: max(1, array.shape[1] // _GRID)].copy()


def _of_object(found: Object) -> _Thing:
    seen = [[x, y] if score > _SURE_SCORE else [np.nan] * 2 for x, y, score in found.keypoints]
    return _Thing(
        (found.id, [best.id for best in found.classes[:1]]),
        found.score,
        np.array(found.box),
        np.array(seen + sorted(found.polygon)),
        np.packbits(_thinned(found.mask)) if found.mask else None,
        found.embedding,
    )


def _of_line(line: TextLine) -> _Thing:
    corners = np.array(line.polygon)
    return _Thing(line.text, line.score, np.r_[corners.min(0), corners.max(0)], np.empty(0))


def _cosine(first: Array, second: Array) -> float:
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-30))


def _overlap(first: Array, second: Array) -> float:
    shared = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0).prod()
    areas = (first[2:] - first[:2]).prod() + (second[2:] - second[:2]).prod()
    return float(shared / max(areas - shared, 1e-9))


def _is_same(first: _Thing, second: _Thing) -> bool:
    if first.kind != second.kind or abs(first.score - second.score) > _SCORE_TOLERANCE:
        return False
    if first.mask is not None and second.mask is not None:
        either = np.bitwise_count(first.mask | second.mask).sum()
        if np.bitwise_count(first.mask & second.mask).sum() < _LEAST_OVERLAP * either:
            return False
    reach = _TOLERANCE * np.linalg.norm(first.box[2:] - first.box[:2])
    return (
        _overlap(first.box, second.box) >= _LEAST_OVERLAP
        and not (np.abs(first.points - second.points) > reach).any()
        and (
            first.embedding is None
            or second.embedding is None
            or _cosine(first.embedding, second.embedding) >= _LEAST_COSINE
        )
    )


def _things(first: list[_Thing], second: list[_Thing]) -> Match:
    same = total = 0
    drift = 0.0
    for ours, theirs in ((first, second), (second, first)):
        for thing in (each for each in ours if each.score >= _SURE_SCORE):
            twin = next((other for other in theirs if _is_same(thing, other)), None)
            total += 1
            same += twin is not None
            drift += abs(thing.score - twin.score) if twin else thing.score
    return Match(same / 2, total / 2, drift)


def _classes(first: dict[int, float], second: dict[int, float]) -> Match:
    drift = sum(abs(first.get(key, 0) - second.get(key, 0)) for key in first | second)
    return Match(next(iter(first)) == next(iter(second), None), 1, drift)


def _pixels(first: Array, second: Array) -> Match:
    """The background would otherwise outvote the things."""
    ids, counts = np.unique(first, return_counts=True)
    commonest = ids[counts.argmax()]
    telling = (first != commonest) | (second != commonest)
    if not telling.any():
        return Match(0, 0, 0)
    share = float((first == second)[telling].mean())
    weight = min(1, float(telling.mean()) * 20)
    return Match(share * weight, weight, (1 - share) * weight)


def _maps(first: Array, second: Array) -> Match:
    errors = np.abs(first - second) / max(np.ptp(first), 1e-9)
    return Match(float((errors <= _TOLERANCE).mean()), 1, float(errors.mean()))


def _embeddings(first: Array, second: Array) -> Match:
    cosine = _cosine(first, second)
    return Match(cosine >= _LEAST_COSINE, 1, 1 - cosine)


class Comparison(NamedTuple):
    subject: str
    digest: Callable[[Result], Any]
    """The little that is kept of a result."""
    match: Callable[[Any, Any], Match]


COMPARISONS = {
    "classify": Comparison(
        "top classes", lambda result: {each.id: each.score for each in result.classes}, _classes
    ),
    "detect": Comparison("objects", lambda result: [*map(_of_object, result.objects)], _things),
    "ocr": Comparison("lines", lambda result: [*map(_of_line, result.lines)], _things),
    "segment": Comparison("pixels", lambda result: _thinned(result.mask), _pixels),
    "dense": Comparison("pixels", lambda result: _thinned(result.map), _maps),
    "embed": Comparison("embeddings", lambda result: result.embedding, _embeddings),
}


def digests(model: Model, pictures: Iterable[Path]) -> Iterator[Any]:
    """With its Error for a picture that fails."""
    digest = COMPARISONS[str(model.task)].digest
    for result in model.stream(pictures, top_k=5, score=_FAINT_SCORE):
        yield result.error or digest(result)
