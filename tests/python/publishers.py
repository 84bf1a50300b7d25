"""Each publisher's own preprocessing of a picture, from its config file."""

import json
from functools import cache

import numpy as np
import timm.data
import torch
import transformers
import yaml
from originals import definitions
from PIL import Image

from tools.extras import extra_packages

_PACKAGES = ("paddleclas==2.6.0", "paddleseg==2.8.0", "paddlex==3.8.0", "ultralytics==8.4.190")


def _definitions(file, **more):
    return definitions(extra_packages(*_PACKAGES) / file, **more)


def of_transformers(file, pixels):
    config = json.loads(file.read_text())
    name = (
        config.get("image_processor_type")
        or config.get("feature_extractor_type")
        or "ViTImageProcessor"
    )
    processor = getattr(transformers, name.replace("FeatureExtractor", "ImageProcessor"))
    return (
        processor.from_pretrained(file.parent)(Image.fromarray(pixels), return_tensors="pt")
        .pixel_values[0]
        .numpy()
    )


def of_timm(file, pixels):
    settings = timm.data.resolve_data_config(
        pretrained_cfg=json.loads(file.read_text())["pretrained_cfg"]
    )
    return timm.data.create_transform(**settings)(Image.fromarray(pixels)).numpy()


@cache
def _ultralytics():
    return _definitions(
        "ultralytics/data/augment.py", DEFAULT_MEAN=(0, 0, 0), DEFAULT_STD=(1, 1, 1), torch=torch
    )


def of_ultralytics(file, pixels):
    config = yaml.safe_load(file.read_text())
    if config["task"] == "classify":
        return _ultralytics().classify_transforms(config["imgsz"])(Image.fromarray(pixels)).numpy()
    is_dynamic = config.get("args", {}).get("dynamic", False)
    boxed = _ultralytics().LetterBox(config["imgsz"], auto=is_dynamic, stride=config["stride"])(
        image=pixels
    )
    return boxed.transpose(2, 0, 1) / 255


@cache
def _paddleclas():
    return _definitions("paddleclas/deploy/python/preprocess.py")


def of_paddleclas(file, pixels):
    for step in yaml.safe_load(file.read_text())["PreProcess"]["transform_ops"]:
        ((name, settings),) = step.items()
        pixels = getattr(_paddleclas(), name)(**settings or {})(pixels)
    return pixels


@cache
def _paddledetection():
    return _definitions("paddleclas/deploy/python/det_preprocess.py")


def of_paddledetection(file, pixels):
    """PaddleClas ships PaddleDetection's deployment steps, with Det in front of their names."""
    info = {"input_shape": [3, 0, 0]}
    for step in yaml.safe_load(file.read_text())["Preprocess"]:
        name = {"Normalize": "NormalizeImage"}.get(step["type"], step["type"])
        keys = {
            "Resize": ("target_size", "keep_ratio", "interp"),
            "NormalizeImage": ("mean", "std", "is_scale"),
            "PadStride": ("stride",),
        }
        settings = {key: step[key] for key in keys.get(name, ()) if key in step}
        if "max_size" in step:
            settings["keep_ratio"] = False
        pixels, info = getattr(_paddledetection(), f"Det{name}")(**settings)(pixels, info)
    return pixels


@cache
def _paddleseg():
    return _definitions(
        "paddleseg/transforms/transforms.py",
        functional=_definitions("paddleseg/transforms/functional.py"),
    )


def of_paddleseg(file, pixels):
    sample = {"img": pixels, "trans_info": [], "gt_fields": []}
    for step in yaml.safe_load(file.read_text())["Deploy"]["transforms"]:
        sample = getattr(_paddleseg(), step.pop("type"))(**step)(sample)
    return sample["img"].transpose(2, 0, 1)


@cache
def _paddlex(task, part):
    return _definitions(f"paddlex/inference/models/{task}/{part}.py")


def of_paddlex(file, pixels):
    config = yaml.load(file.read_text(), yaml.CSafeLoader)
    steps = {
        name: settings
        for step in config["PreProcess"]["transform_ops"]
        for name, settings in step.items()
    }
    if "ResizeImage" in steps:
        return of_paddleclas(file, pixels)
    pixels = np.ascontiguousarray(pixels[..., ::-1])
    if "RecResizeImg" in steps:
        return (
            _paddlex("text_recognition", "processors")
            .OCRReisizeNormImg(steps["RecResizeImg"]["image_shape"])
            .resize(pixels)
        )
    side, kind = _paddlex("text_detection", "predictor")._get_text_det_resize_defaults(
        config["Global"]["model_name"], steps["DetResizeForTest"]
    )
    resize = _paddlex("text_detection", "processors").DetResizeForTest(
        limit_side_len=side, limit_type=kind
    )
    return (
        _paddleclas()
        .NormalizeImage(**steps["NormalizeImage"])(resize([pixels])[0][0])
        .transpose(2, 0, 1)
    )


BY_FOLDER = {
    "hf": of_transformers,
    "timm": of_timm,
    "ultralytics": of_ultralytics,
    "paddleclas": of_paddleclas,
    "paddledetection": of_paddledetection,
    "paddleseg": of_paddleseg,
    "paddlex": of_paddlex,
}
