"""The steps of preprocessing. Each gives the mapping that inferry.yaml has for it.

Sizes are (height, width). docs/preprocessing.md describes every setting.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

type Step = Mapping[str, object]
type Size = int | Sequence[int]
type Values = float | Sequence[float]
type Filter = Literal["nearest", "nearest_exact", "bilinear", "bicubic", "lanczos", "area"]
type Library = Literal["pillow", "pillow13", "torchvision", "opencv"]
type Rounding = Literal["down", "nearest", "half_up", "up"]
type Direction = Literal["both", "shrink", "enlarge"]
type Align = Literal[
    "top_left",
    "top",
    "top_right",
    "left",
    "center",
    "right",
    "bottom_left",
    "bottom",
    "bottom_right",
]


class _Resize(TypedDict, total=False):
    size: Size
    short: int
    long: int
    fit: Size
    cover: Size
    closest: Size
    line: Size
    max: int
    only: Direction
    round: Rounding | Literal["detr"]
    multiple: int
    round_multiple: Rounding
    filter: Filter
    like: Library
    by_factor: bool


class _Crop(TypedDict, total=False):
    size: Size
    box: Sequence[int]
    round: Rounding
    fill: Values


class _Pad(TypedDict, total=False):
    size: Size
    stride: int
    square: bool
    batch: bool
    align: Align
    fill: Values


class _Letterbox(TypedDict, total=False):
    stride: int
    only: Direction
    align: Align
    fill: Values
    filter: Filter
    like: Library


class _Warp(TypedDict, total=False):
    filter: Literal["nearest", "bilinear", "bicubic"]
    border: Literal["constant", "replicate"]
    fill: Values


def resize(**settings: Unpack[_Resize]) -> Step:
    return {"resize": settings}


def crop(**settings: Unpack[_Crop]) -> Step:
    """Takes the centre with `size`, or `box=(x1, y1, x2, y2)`."""
    return {"crop": settings}


def pad(**settings: Unpack[_Pad]) -> Step:
    return {"pad": settings}


def letterbox(size: Size, **settings: Unpack[_Letterbox]) -> Step:
    return {"letterbox": {"size": size, **settings}}


def warp(matrix: object, size: Size, **settings: Unpack[_Warp]) -> Step:
    """`matrix` is 2 x 3 or 3 x 3, as OpenCV's warps take it."""
    return {"warp": {"matrix": matrix, "size": size, **settings}}


def color(to: Literal["rgb", "bgr", "grey"], like: Library = "pillow") -> Step:
    return {"color": {"to": to, "like": like}}


def scale(factor: float) -> Step:
    return {"scale": factor}


def normalize(mean: Values = 0, std: Values = 1, scale: float = 1) -> Step:
    """(value * scale - mean) / std. Values start at 0 to 255."""
    return {"normalize": {"scale": scale, "mean": mean, "std": std}}
