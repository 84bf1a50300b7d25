"""The usual loop of Pillow and ONNX Runtime. It imports no torch, since spawned workers load it."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

_CROP = 224
_STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
_SCALE = 1 / (255 * _STD)
_BIAS = -np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1) / _STD


@cache
def _session(network: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(network, options)


def classify(network: Path, threads: int, short: int, photo: Path) -> int:
    image = Image.open(photo)
    image = image if image.mode == "RGB" else image.convert("RGB")
    width, height = (side * short // min(image.size) for side in image.size)
    left, top = round((width - _CROP) / 2), round((height - _CROP) / 2)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    image = image.crop((left, top, left + _CROP, top + _CROP))
    pixels = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
    pixels *= _SCALE
    pixels += _BIAS
    return int(_session(network, threads).run(None, {"pixel_values": pixels[None]})[0].argmax())
