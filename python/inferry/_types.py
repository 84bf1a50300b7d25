"""What the API takes, for type checkers. At run time these import nothing."""

from collections.abc import Buffer
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

    from inferry._native import Picture


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


type StrPath = str | PathLike[str]
type TensorLike = SupportsDLPack | ArrayLike
type PictureLike = StrPath | Buffer | BinaryIO | SupportsDLPack | Image | Picture
