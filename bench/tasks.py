"""The finished tasks, beside each family's own library."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import torch
import transformers

import inferry
from bench.photos import data_folder
from bench.timing import Table, ratio

sys.path.append(str(Path(__file__).parents[1] / "tests/python"))
from originals import rapidocr_models, transformers_models, ultralytics_models

_COLUMNS = ("Model", "Photos", "Objects", "Peer, ms", "Inferry, ms", "Ratio")


def _photo_sets(count: int) -> dict[str, list[Path]]:
    return {
        "COCO": sorted(data_folder().glob("coco/images/*"))[1::4][:count],
        "1080p": sorted(data_folder().glob("frames/*.jpg")),
    }


def _ours_outside(model: inferry.Model, pixels: Any) -> float:
    """The whole call from Python, and reading its answer, less the network."""
    start = time.perf_counter()
    result = model(pixels)
    _ = result.objects, result.mask, result.map, result.embedding
    return time.perf_counter() - start - result.timing["network"]


def _compare(
    table: Table, name: str, theirs: Callable[[Any], float], model: inferry.Model, count: int
) -> None:
    for photos, paths in _photo_sets(count).items():
        pictures = [inferry.decode(path).numpy() for path in paths]
        timers = (theirs, partial(_ours_outside, model))
        best = [[min(timer(pixels) for _ in range(3)) for timer in timers] for pixels in pictures]
        peer, ours = np.mean(best, axis=0)
        found = statistics.mean(len(model(pixels).objects) for pixels in pictures)
        table.row(name, photos, round(found) or "", 1e3 * peer, 1e3 * ours, ratio(peer, ours))


def _one_thread() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def yolo() -> None:
    table = Table("Outside the network, one core: Ultralytics", *_COLUMNS)
    cases = {
        "YOLO11": ("yolo11n", {"crowd": 40}),
        "YOLO11, crowded": ("yolo11n", {"crowd": 3000}),
        "YOLO26, NMS-free": ("yolo26n", {"crowd": 40, "nms": False}),
        "YOLO11 masks": ("yolo11n-seg", {"crowd": 20}),
        "YOLO11 masks, crowded": ("yolo11n-seg", {"crowd": 200}),
        "YOLO11 pose": ("yolo11n-pose", {"crowd": 40}),
        "YOLO11 rotated, crowded": ("yolo11n-obb", {"crowd": 1000}),
    }
    for name, (architecture, settings) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            photos = _photo_sets(4)["COCO"]
            file, kind = ultralytics_models.exported(
                Path(folder), architecture, photos, 640, **settings
            )
            _one_thread()

            def theirs(pixels: Any, peer: Any = kind(file)) -> float:  # noqa: B008
                (result,) = peer(np.ascontiguousarray(pixels[..., ::-1]), retina_masks=True)
                return (result.speed["preprocess"] + result.speed["postprocess"]) / 1e3

            _compare(table, name, theirs, inferry.load(file, threads=1), count=4)


def _transformers_outside(processor: Any, finish: str, model: inferry.Model, pixels: Any) -> float:
    start = time.perf_counter()
    # Channels last in memory is the form that torchvision resizes fastest.
    inputs = processor(torch.from_numpy(pixels).permute(2, 0, 1), return_tensors="pt")
    before = time.perf_counter() - start
    outputs = model.session.run({"pixel_values": inputs.pixel_values})
    named = SimpleNamespace(**{name: torch.from_dlpack(value) for name, value in outputs.items()})
    start = time.perf_counter()
    if finish:
        getattr(processor, f"post_process_{finish}")(named, target_sizes=[pixels.shape[:2]])
    return before + time.perf_counter() - start


def hub() -> None:
    table = Table("Outside the network, one core: transformers", *_COLUMNS)
    photos = _photo_sets(4)["COCO"]
    cases: Sequence[tuple[str, str, Any]] = (
        ("DETR", "object_detection", "facebook/detr-resnet-50"),
        ("DINOv2", "", "facebook/dinov2-small"),
        (
            "RT-DETR",
            "object_detection",
            partial(transformers_models.rt_detr, photos=photos, side=640, queries=300),
        ),
        (
            "SegFormer, 19 classes",
            "semantic_segmentation",
            partial(transformers_models.segformer, classes=19, side=512),
        ),
        (
            "SegFormer, 150 classes",
            "semantic_segmentation",
            partial(transformers_models.segformer, classes=150, side=512),
        ),
        (
            "Depth Anything",
            "depth_estimation",
            partial(transformers_models.depth_anything, side=518),
        ),
    )
    for name, finish, source in cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = inferry.pull(source) if isinstance(source, str) else Path(scratch)
            if not isinstance(source, str):
                source(folder)
            _one_thread()
            model = inferry.load(folder, threads=1)
            processor = transformers.AutoImageProcessor.from_pretrained(folder)
            _compare(
                table,
                name,
                partial(_transformers_outside, processor, finish, model),
                model,
                count=2,
            )


def ocr() -> None:
    columns = "RapidOCR", "a RapidOCR per core", "Inferry, one at a time", "Inferry, a list"
    table = Table("Pages a second from JPEG files, every core", "Pages", *columns, "Ratios")
    wide, narrow = rapidocr_models.rapidocr(), rapidocr_models.rapidocr(intra_op_num_threads=1)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        rapidocr_models.reader_folder(Path(folder), rapidocr_models.RAPIDOCR_SETTINGS)
        # Two, so that neither has seen a page's shapes by way of the other.
        alone, listed = inferry.load(folder), inferry.load(folder)
        readers: list[Callable[[list[bytes]], object]] = [
            lambda pages: list(map(wide, pages)),
            lambda pages: list(pool.map(narrow, pages)),
            lambda pages: list(map(alone, pages)),
            listed,
        ]
        for kind in ("receipt", "letter"):
            # In turns, with new pages each time. The first two turns only warm up.
            times = np.zeros(len(readers))
            for turn in range(5):
                pages = [rapidocr_models.page(kind, 20 + 2 * turn + i)[0] for i in range(2)]
                for i, read in enumerate(readers):
                    start = time.perf_counter()
                    read(pages)
                    times[i] += (time.perf_counter() - start) * (turn >= 2)
            ratios = f"{ratio(times[0], times[2])}, {ratio(min(times[:2]), times[3])}"
            table.row(f"{kind}s", *(6 / times), ratios)
