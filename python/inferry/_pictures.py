"""PIL images and open files. The native module takes every other kind of picture itself."""

import sys
from typing import TYPE_CHECKING

from inferry import _native
from inferry._error import Error
from inferry._native import Picture, Tensor

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION_TAG = 0x0112
_CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}
# The releases whose memory layout the native module knows. It copies the pixels of any other.
_SHARED_PILLOW_VERSIONS = ("12.", "13.")


def _sixteen_bit_pixels(image: "Image") -> Tensor:
    # Pillow's own conversion would clip these to white.
    import numpy as np

    wide = np.asarray(image)
    if wide.size and not 0 <= wide.min() <= wide.max() <= 0xFFFF:
        raise Error("a PIL image of mode I must hold 16-bit values", "unsupported")
    grey = (wide >> 8).astype(np.uint8)
    return Tensor(np.where(wide == image.info.get("transparency", -1), np.uint8(255), grey))


def _strips(image: "Image") -> list[Tensor]:
    if image.mode == "F":
        raise Error("a PIL image of floats is not supported", "unsupported")
    if image.mode.startswith("I"):
        return [_sixteen_bit_pixels(image)]
    if image.mode not in _CHANNELS or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    shape = (image.height, image.width, _CHANNELS[image.mode])
    is_shared = sys.modules["PIL"].__version__.startswith(_SHARED_PILLOW_VERSIONS)
    strips = _native.pillow_strips(image, *shape) if is_shared else []
    return strips or [Tensor(image.tobytes()).reshape(shape)]


def picture_of(value: object) -> Picture:
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(value, pillow.Image):
        # Loading comes first: it turns a TIFF upright, and drops the tag.
        value.load()
        orientation = value.getexif().get(_ORIENTATION_TAG, 1) if value.info else 1
        return _native.picture_of_strips(
            _strips(value), orientation if orientation in range(1, 9) else 1
        )
    if hasattr(value, "read") and isinstance(data := value.read(), bytes):
        return _native.picture_of_bytes(data)
    kinds = "a path, bytes, a binary file, a PIL image or an array"
    raise Error(f"expected {kinds}, got {type(value).__name__}", "invalid_picture")
