"""Our steps, carried out by Pillow, torchvision and OpenCV."""

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

_CODES = {
    "pillow": {
        "nearest": Image.Resampling.NEAREST,
        "bilinear": Image.Resampling.BILINEAR,
        "bicubic": Image.Resampling.BICUBIC,
        "lanczos": Image.Resampling.LANCZOS,
        "area": Image.Resampling.BOX,
    },
    "torchvision": {
        "nearest": InterpolationMode.NEAREST,
        "nearest_exact": InterpolationMode.NEAREST_EXACT,
        "bilinear": InterpolationMode.BILINEAR,
        "bicubic": InterpolationMode.BICUBIC,
        "lanczos": InterpolationMode.LANCZOS,
    },
    "opencv": {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "bicubic": cv2.INTER_CUBIC,
        "lanczos": cv2.INTER_LANCZOS4,
        "area": cv2.INTER_AREA,
    },
}
FILTERS = [(like, name) for like, codes in _CODES.items() for name in codes]


def tolerance_of(like, name):
    return int(like == "opencv" and name in ("bicubic", "lanczos"))


def _planes(pixels):
    return torch.from_numpy(np.ascontiguousarray(pixels.transpose(2, 0, 1)))


def resize_like(like, name, pixels, size):
    code = _CODES[like][name]
    if like == "pillow":
        return np.asarray(Image.fromarray(pixels).resize(size[::-1], code))
    if like == "opencv":
        return cv2.resize(pixels, size[::-1], interpolation=code)
    if size == (1, 1):
        # torch fails an assertion of its own on this size, except for a single channel.
        return np.dstack(
            [functional.resize(plane[None], [1, 1], code)[0] for plane in _planes(pixels)]
        )
    return functional.resize(_planes(pixels), list(size), code).permute(1, 2, 0).numpy()


def grey_like(like, pixels):
    if like == "pillow":
        return np.asarray(Image.fromarray(pixels).convert("L"))
    if like == "opencv":
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return functional.rgb_to_grayscale(_planes(pixels))[0].numpy()


def center_crop(pixels, size):
    return functional.center_crop(_planes(pixels), list(size)).permute(1, 2, 0).numpy()


def as_viewed(image):
    """Upright, over white, and with 16 bits scaled to 8."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        wide = np.asarray(image)
        grey = np.where(wide == image.info.get("transparency", -1), 255, wide >> 8)
        return np.stack([grey] * 3, axis=-1).astype(np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
