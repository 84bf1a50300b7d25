"""`Result.draw`, and how results and drawings show in a notebook."""

import os
from typing import TYPE_CHECKING, Any

from inferry import _native, steps
from inferry._error import Error
from inferry._native import Limits, Result, Tensor
from inferry._preprocess import Preprocess
from inferry._types import PictureLike, StrPath

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

# A notebook stores what it shows, and a whole photo would add tens of megabytes to it.
_LONGEST_SHOWN = 1280


class Drawing:
    """A picture with a result drawn on it. It reads as a [height, width, 3] uint8 RGB array."""

    __module__ = "inferry"

    def __init__(self, pixels: Tensor, inputs: list[str]) -> None:
        self.pixels = pixels
        self._inputs = inputs

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def numpy(self) -> "NDArray[Any]":
        """Without a copy."""
        return self.pixels.numpy()

    def save(self, path: StrPath) -> None:
        """Writes a PNG or a JPEG. It replaces any file but the picture that was drawn on."""
        if os.path.exists(path) and any(
            os.path.exists(source) and os.path.samefile(source, path) for source in self._inputs
        ):
            raise Error(f"{path} is the picture that was drawn on; save under another name")
        _native.save(self.pixels, path)

    def __array__(
        self, dtype: "DTypeLike | None" = None, copy: bool | None = None
    ) -> "NDArray[Any]":
        return self.pixels.__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.pixels.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.pixels.__dlpack_device__()

    def __repr__(self) -> str:
        return f"Drawing(width={self.shape[1]}, height={self.shape[0]})"

    def _repr_png_(self) -> bytes:
        shrink = Preprocess(
            [steps.resize(long=_LONGEST_SHOWN, only="shrink")],
            dtype="uint8",
            layout="nhwc",
            limits=Limits(max_pixels=self.pixels.size),
        )
        return _native.encode_png(shrink(self.pixels)[0])


def draw(result: Result, picture: PictureLike | None = None) -> Drawing:
    if result.error:
        raise result.error
    if picture is None:
        picture = result._picture
    if picture is None:
        raise Error("the stream has moved on from this result's picture; pass it to draw()")
    # An open file has a name, and a PIL image a filename.
    names = (result.source, picture, getattr(picture, "filename", getattr(picture, "name", None)))
    paths = (name for name in names if isinstance(name, str | os.PathLike))
    return Drawing(_native.draw(result, picture), [os.path.abspath(path) for path in paths])


def shown(result: Result) -> bytes | None:
    """None leaves the notebook with the result's text."""
    if result.task in (None, "embed"):
        return None
    try:
        return draw(result)._repr_png_()
    except Error:
        return None
