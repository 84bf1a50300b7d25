"""The tables for pixels and files. Times are milliseconds a picture, on one thread."""

import ctypes
import io
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import pillow_avif
import pillow_heif
import torch
from PIL import Image

import inferry
from bench import peers, photos
from bench.measuring import each, in_cpp, native
from bench.timing import Table, Work, best_times, ratio
from inferry import steps

SIZES = ["thumbnail", *photos.SETS]
COLUMNS = ("C++", "Python", "peer", "peer / Python")


def _sample(name: str) -> list[photos.Pixels]:
    return photos.arrays(name)[::3] if name == "imagenet" else photos.arrays(name)


def _compare(
    table: Table,
    labels: Sequence[str],
    chain: list[steps.Step],
    arrays: Sequence[Any],
    forms: Sequence[Work],
    pixel_format: str = "auto",
) -> None:
    given = (
        [inferry.Picture(array, pixel_format) for array in arrays]
        if pixel_format != "auto"
        else arrays
    )
    works = [
        in_cpp(chain, arrays, pixel_format),
        each(inferry.Preprocess(chain, threads=1), given),
        *forms,
    ]
    cpp, python, *theirs = (1e3 * time / len(arrays) for time in best_times(works, 0.5, 3))
    table.row(*labels, cpp, python, min(theirs), ratio(min(theirs), python))


def _peer_forms(peer: str, name: str, arrays: Sequence[photos.Pixels]) -> list[Work]:
    if peer == "opencv":
        return [each(peers.opencv(name), arrays)]
    if peer == "torchvision":
        views = [torch.from_numpy(array).permute(2, 0, 1) for array in arrays]
        return [
            each(peers.torchvision(name), tensors)
            for tensors in (views, [view.contiguous() for view in views])
        ]
    module = peers.pillow_simd() if peer == "pillow-simd" else Image
    return [each(peers.pillow(name), map(module.fromarray, arrays))] if module else []


def _filter_rows(table: Table, sizes: Sequence[str], filters: dict[str, Sequence[str]]) -> None:
    for peer, names in filters.items():
        # Pillow-SIMD has torchvision's 16-bit weights, not Pillow's. torchvision has no box filter.
        for name, size in ((name, size) for name in names for size in sizes):
            like = {"pillow-simd": "pillow" if name in ("area", "nearest") else "torchvision"}.get(
                peer, peer
            )
            if forms := _peer_forms(peer, name, _sample(size)):
                _compare(
                    table, (peer, name, size), peers.our_steps(like, name), _sample(size), forms
                )


def pixels() -> None:
    table = Table("Pixels to tensor", "peer", "filter", "photos", *COLUMNS)
    _filter_rows(
        table,
        SIZES,
        {peer: ["bilinear"] for peer in ("pillow", "torchvision", "pillow-simd", "opencv")},
    )
    for size in SIZES:
        chain = [steps.letterbox(640), steps.scale(1 / 255)]
        _compare(
            table,
            ("opencv", "letterbox", size),
            chain,
            _sample(size),
            [each(peers.opencv_letterbox, _sample(size))],
        )


def filters() -> None:
    table = Table("Other filters", "peer", "filter", "photos", *COLUMNS)
    names = ["nearest", "bicubic", "lanczos", "area"]
    _filter_rows(
        table,
        SIZES,
        {"pillow": names, "torchvision": names[:3], "pillow-simd": names, "opencv": names},
    )
    for size in SIZES:
        arrays = [array for array in _sample(size) if array.shape == _sample(size)[0].shape]
        height, width = arrays[0].shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 224 / height)
        matrix[:, 2] += 112 - np.array([width, height]) / 2
        theirs = each(
            lambda array, matrix=matrix: cv2.dnn.blobFromImage(
                cv2.warpAffine(array, matrix, (224, 224)), 1 / 255
            ),
            arrays,
        )
        _compare(
            table,
            ("opencv", "warp", size),
            [steps.warp(matrix.tolist(), 224), steps.scale(1 / 255)],
            arrays,
            [theirs],
        )


def sources() -> None:
    table = Table("Sources", "source", "peer", "photos", *COLUMNS)
    opencv, chain = peers.opencv(), peers.our_steps("opencv")
    conversions = {
        "bgr": (cv2.COLOR_RGB2BGR, cv2.COLOR_BGR2RGB),
        "rgba": (cv2.COLOR_RGB2RGBA, cv2.COLOR_RGBA2RGB),
        "grey": (cv2.COLOR_RGB2GRAY, cv2.COLOR_GRAY2RGB),
        "i420": (cv2.COLOR_RGB2YUV_I420, cv2.COLOR_YUV2RGB_I420),
        "nv12": (cv2.COLOR_RGB2YUV_I420, cv2.COLOR_YUV2RGB_NV12),
    }
    for size in SIZES:
        even = [
            array[: array.shape[0] // 2 * 2, : array.shape[1] // 2 * 2].copy()
            for array in _sample(size)
        ]
        for name, (there, back) in conversions.items():
            arrays = [cv2.cvtColor(array, there) for array in even]
            forms = [each(lambda array, back=back: opencv(cv2.cvtColor(array, back)), arrays)]
            if name in ("bgr", "rgba", "grey"):
                forms.append(each(peers.opencv(then=back), arrays))
            _compare(table, (name, "opencv", size), chain, arrays, forms, name)
        planar = [torch.from_numpy(array).permute(2, 0, 1).contiguous() for array in even]
        views = [tensor.numpy().transpose(1, 2, 0) for tensor in planar]
        _compare(
            table,
            ("planar", "torchvision", size),
            peers.our_steps("torchvision"),
            views,
            [each(peers.torchvision(), planar)],
        )
        images = [Image.fromarray(array) for array in even]
        ours, theirs = best_times(
            [
                each(inferry.Preprocess(peers.our_steps("pillow"), threads=1), images),
                each(peers.pillow(), images),
            ],
            0.5,
            3,
        )
        table.row(
            "PIL image",
            "pillow",
            size,
            "",
            1e3 * ours / len(even),
            1e3 * theirs / len(even),
            ratio(theirs, ours),
        )


def _libjpeg_alone(files: Sequence[bytes]) -> Work:
    windows = []
    for file, mapping in zip(
        files, inferry.Preprocess(peers.our_steps("pillow"))(files).mappings, strict=True
    ):
        corners = (*mapping.to_original(0, 0), *mapping.to_original(peers.CROP, peers.CROP))
        windows.append((file, ctypes.c_size_t(len(file)), *map(math.floor, corners)))
    return each(lambda window: native.decode_window(*window), windows)


def jpeg() -> None:
    table = Table(
        "JPEG to tensor",
        "peer",
        "photos",
        "libjpeg-turbo alone",
        *COLUMNS,
        "over decoding + pixels",
    )
    sets = {size: photos.files(size) for size in photos.SETS}
    for file in sets["camera"]:
        is_progressive = Image.open(io.BytesIO(file)).info.get("progressive")
        sets.setdefault(f"camera, {'progressive' if is_progressive else 'baseline'}", []).append(
            file
        )
    for size, files in sets.items():
        arrays = [inferry.decode(file).numpy().copy() for file in files]
        tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
        pipelines = {
            "pillow": (peers.pillow_decode, peers.pillow(), files),
            "torchvision": (peers.torchvision_decode, peers.torchvision(), tensors),
            "opencv": (peers.opencv_decode, peers.opencv(), files),
        }
        for like, (decode, rest, given) in pipelines.items():
            chain = peers.our_steps(like)
            works = [
                _libjpeg_alone(files),
                in_cpp(chain, files),
                each(inferry.Preprocess(chain, threads=1), files),
                each(lambda file, decode=decode, rest=rest: rest(decode(file)), given),
                in_cpp(chain, arrays),
            ]
            floor, cpp, python, theirs, kernel = (
                1e3 * time / len(files) for time in best_times(works)
            )
            table.row(
                like,
                size,
                floor,
                cpp,
                python,
                theirs,
                ratio(theirs, python),
                f"{cpp / (floor + kernel) - 1:+.0%}",
            )


def formats() -> None:
    pillow_heif.register_heif_opener(decode_threads=1)
    pillow_avif.AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    table = Table("Files to whole RGB pictures, beside Pillow", "format", "photos", *COLUMNS)
    kinds: dict[str, tuple[str, dict[str, Any]]] = {
        "JPEG": ("RGB", {}),
        "PNG": ("RGB", {"compress_level": 3}),
        "PNG palette": ("P", {}),
        "WEBP": ("RGB", {"method": 0}),
        "TIFF": ("RGB", {}),
        "TIFF lzw": ("RGB", {"compression": "tiff_lzw"}),
        "GIF": ("P", {}),
        "BMP": ("RGB", {}),
        "AVIF": ("RGB", {"speed": 10}),
        "HEIF": ("RGB", {"enc_params": {"preset": "ultrafast"}}),
    }
    for (kind, (mode, settings)), size in (
        (item, size) for item in kinds.items() for size in SIZES
    ):
        files = []
        for array in photos.arrays(size)[: 1 if size in ("frames", "camera") else 8]:
            Image.fromarray(array).convert(mode).save(
                file := io.BytesIO(), kind.split()[0], **settings
            )
            files.append(file.getvalue())
        works = [
            in_cpp([], files, as_bytes=True),
            each(inferry.decode, files),
            each(peers.pillow_decode, files),
        ]
        cpp, python, theirs = (1e3 * time / len(files) for time in best_times(works, 0.3, 3))
        table.row(kind, size, cpp, python, theirs, ratio(theirs, python))


def threads() -> None:
    table = Table("A batch on two threads", "input", "photos", "1 thread", "2 threads", "gain")
    for size, count in (("imagenet", 64), ("frames", 32), ("camera", 20)):
        for kind, pictures in (("JPEG", photos.files(size)), ("pixels", photos.arrays(size))):
            batch = (pictures * count)[:count]
            works = [
                each(
                    inferry.Preprocess(peers.our_steps("pillow", "bicubic"), threads=number),
                    [batch],
                )
                for number in (1, 2)
            ]
            one, two = (1e3 * time / count for time in best_times(works))
            table.row(kind, size, one, two, ratio(one, two))


def fast() -> None:
    table = Table(
        'decode="fast", with timm/resnet18.a1_in1k',
        "photos",
        "exact",
        "fast",
        "gain",
        "top class changed",
    )
    name = "timm/resnet18.a1_in1k"
    models = [inferry.load(name, decode=mode) for mode in ("exact", "fast")]
    enlarged = []
    for array in photos.arrays("imagenet"):
        image = Image.fromarray(array)
        image.resize((image.width * 4, image.height * 4), Image.Resampling.LANCZOS).save(
            file := io.BytesIO(), "JPEG", quality=90
        )
        enlarged.append(file.getvalue())
    for size, files in {
        **{size: photos.files(size) for size in photos.SETS},
        "imagenet, enlarged 4 times": enlarged,
    }.items():
        works = [
            each(inferry.Preprocess.from_config(name, threads=1, decode=mode), files[:60])
            for mode in ("exact", "fast")
        ]
        exact, quick = (1e3 * time / len(files[:60]) for time in best_times(works))
        changed = sum(
            a.classes[0].id != b.classes[0].id
            for a, b in zip(*(model(files) for model in models), strict=True)
        )
        table.row(size, exact, quick, ratio(exact, quick), f"{changed} of {len(files)}")
