"""Labelled objects, from either format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Numbers = NDArray[np.float64]


@dataclass(slots=True)
class Truth:
    category: int
    box: Numbers
    """Left, top, width and height."""
    polygons: list[Numbers] | None = None
    """Each of shape [corners, 2]."""
    runs: dict[str, Any] | None = None
    keypoints: Numbers | None = None
    """Of shape [points, 3], with 0 last for a point that is not labelled."""
    area: float | None = None
    is_crowd: bool = False


@dataclass(slots=True)
class Scene:
    picture: Path
    truths: list[Truth]
    size: tuple[int, int] | None = None
    """The width and height that the labels state."""


@dataclass
class ObjectSet:
    scenes: list[Scene]
    names: dict[int, str]
    in_fractions: bool
    """Of the picture's size, and not in pixels."""
