"""The usual pipelines, each in the fastest forms that we know. A table takes the best form."""

import importlib.util
import io
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

from bench.photos import Pixels
from inferry import steps
from tools.extras import extra_packages

type Pipeline = Callable[[Any], object]

SHORT, CROP = 256, 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SCALE = (1 / 255 / np.array(STD, np.float32)).reshape(3, 1, 1)
_BIAS = (-np.array(MEAN, np.float32) / np.array(STD, np.float32)).reshape(3, 1, 1)
_OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}

torch.set_num_threads(1)
cv2.setNumThreads(1)
Image.core.set_blocks_max(64)


def our_steps(like: Any, name: Any = "bilinear") -> list[steps.Step]:
    return [
        steps.resize(short=SHORT, filter=name, like=like),
        steps.crop(size=CROP),
        steps.normalize(MEAN, STD, 1 / 255),
    ]


def _geometry(height: int, width: int) -> tuple[int, int, int, int]:
    """The resized height and width, and the crop's top and left."""
    height, width = (side * SHORT // min(height, width) for side in (height, width))
    return height, width, (height - CROP) // 2, (width - CROP) // 2


def _normalized(pixels: Pixels) -> object:
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1)).astype(np.float32)
    planes *= _SCALE
    planes += _BIAS
    return planes


def pillow(name: str = "bilinear") -> Pipeline:
    code = int(Image.Resampling["BOX" if name == "area" else name.upper()])

    def run(image: Image.Image) -> object:
        height, width, top, left = _geometry(image.height, image.width)
        return _normalized(
            np.asarray(
                image.resize((width, height), code).crop((left, top, left + CROP, top + CROP))
            )
        )

    return run


def torchvision(name: str = "bilinear") -> Pipeline:
    mode, scale, bias = InterpolationMode(name), torch.from_numpy(_SCALE), torch.from_numpy(_BIAS)

    def run(planes: torch.Tensor) -> object:
        height, width, top, left = _geometry(*planes.shape[1:])
        window = functional.resize(planes, [height, width], mode)[
            :, top : top + CROP, left : left + CROP
        ]
        return (
            window.to(torch.float32, memory_format=torch.contiguous_format).mul_(scale).add_(bias)
        )

    return run


def opencv(name: str = "bilinear", then: int | None = None) -> Pipeline:
    """`then` is a colour conversion for after the resize, where it is cheapest."""
    blob = cv2.dnn.Image2BlobParams()
    blob.scalefactor, blob.mean = (
        tuple(_SCALE.ravel().tolist()),
        tuple(255 * value for value in MEAN),
    )

    def run(pixels: Pixels) -> object:
        height, width, top, left = _geometry(*pixels.shape[:2])
        resized = cv2.resize(pixels, (width, height), interpolation=_OPENCV_FILTERS[name])
        window = resized[top : top + CROP, left : left + CROP]
        return cv2.dnn.blobFromImageWithParams(
            window if then is None else cv2.cvtColor(window, then), blob
        )

    return run


def opencv_letterbox(pixels: Pixels) -> object:
    factor = 640 / max(pixels.shape[:2])
    height, width = (round(side * factor) for side in pixels.shape[:2])
    top, left = (640 - height) // 2, (640 - width) // 2
    resized = cv2.resize(pixels, (width, height))
    boxed = cv2.copyMakeBorder(
        resized,
        top,
        640 - height - top,
        left,
        640 - width - left,
        cv2.BORDER_CONSTANT,
        value=(114,) * 3,
    )
    return cv2.dnn.blobFromImage(boxed, 1 / 255)


def pillow_decode(file: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(file))
    image.load()
    return image if image.mode == "RGB" else image.convert("RGB")


def torchvision_decode(file: torch.Tensor) -> Any:
    return decode_jpeg(file, ImageReadMode.RGB)


def opencv_decode(file: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)


@cache
def pillow_simd() -> ModuleType | None:
    """Its Image module, built for AVX2 and loaded beside Pillow under another name."""
    environment = {
        **os.environ,
        "CC": "gcc -mavx2",
        "PKG_CONFIG": "false",
        "CFLAGS": f"-O3 -I{sys.prefix}/include",
        "LDFLAGS": f"-L{sys.prefix}/lib",
    }
    try:
        folder = (
            extra_packages(
                "pillow-simd==12.1.1.post0", "-Cplatform-guessing=disable", environment=environment
            )
            / "PIL"
        )
    except subprocess.CalledProcessError:
        print("bench: Pillow-SIMD does not build here", file=sys.stderr)
        return None
    spec = importlib.util.spec_from_file_location(
        "pillow_simd", folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec
    assert spec.loader
    sys.modules["pillow_simd"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    module = importlib.import_module("pillow_simd.Image")
    module.core.set_blocks_max(64)
    return module
