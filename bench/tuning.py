"""What `inferry tune` gains, from JPEG files to answers on every core."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
from PIL import Image

import inferry
from bench.measuring import Table, best_times, ratio
from bench.photos import data_folder

type Classifier = Callable[[list[Path]], list[int]]

_NAME = "timm/resnet50.a1_in1k"
_CORES = len(os.sched_getaffinity(0))
_TIMED = 64


class _Photos(torch.utils.data.Dataset):
    def __init__(self, transform: Any) -> None:
        self.transform = transform

    def __getitem__(self, path: Path) -> torch.Tensor:
        return self.transform(Image.open(path).convert("RGB"))


def _loop(folder: Path, photos: _Photos, threads: int) -> Classifier:
    """With one thread for the engine, a loop runs on each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def one(path: Path) -> int:
        return int(session.run(None, {"pixel_values": photos[path][None].numpy()})[0].argmax())

    def classify(paths: list[Path]) -> list[int]:
        torch.set_num_threads(1)
        with ThreadPoolExecutor(_CORES // threads) as pool:
            return list(pool.map(one, paths))

    return classify


def _timm(network: Any, photos: _Photos, batch: int, workers: int) -> Classifier:
    order: list[Path] = []
    loader = torch.utils.data.DataLoader(
        photos, batch, sampler=order, num_workers=workers, persistent_workers=True
    )

    @torch.inference_mode()
    def classify(paths: list[Path]) -> list[int]:
        torch.set_num_threads(_CORES)
        order[:] = paths
        scores = [network(each.contiguous(memory_format=torch.channels_last)) for each in loader]
        return torch.cat(scores).argmax(1).tolist()

    return classify


def _ours(folder: Path) -> Classifier:
    model = inferry.load(folder)
    return lambda paths: [result.classes[0].id for result in model.stream(paths)]


def tuned() -> None:
    """Every other photo tunes, and the rest measure."""
    labels = data_folder() / "imagenet/labels.tsv"
    rows = (line.split("\t") for line in labels.read_text().splitlines())
    truths = {row[0]: int(row[1]) for row in rows}
    files = sorted(labels.with_name("images").iterdir())
    seen, unseen = files[::2], files[1::2]
    original = inferry.pull(_NAME)
    network = timm.create_model(f"hf-hub:{_NAME}", pretrained=True).eval()
    network = network.to(memory_format=torch.channels_last)
    photos = _Photos(timm.data.create_transform(**timm.data.resolve_model_data_config(network)))
    with tempfile.TemporaryDirectory() as scratch:
        best, its_own = Path(scratch, "best"), Path(scratch, "onnxruntime")
        print(inferry.tune(original, seen, best, labels=labels))
        inferry.tune(original, seen, its_own, labels=labels, engine="onnxruntime")
        # Each has one or more forms, and gets the time of its best.
        ways: dict[str, list[Classifier]] = {
            "Inferry, tuned": [_ours(best)],
            "Inferry, float32": [_ours(original)],
            "The loop, float32": [_loop(original, photos, _CORES)],
            "The loop on each core, float32": [_loop(original, photos, 1)],
            "timm with a DataLoader": [_timm(network, photos, size, 1) for size in (4, 16)],
            "The loop, the same int8 file": [_loop(best, photos, _CORES)],
            "The loop, int8 tuned for ONNX Runtime": [_loop(its_own, photos, _CORES)],
            "The loop on each core, that int8": [_loop(its_own, photos, 1)],
        }
        works = [partial(form, unseen[:_TIMED]) for forms in ways.values() for form in forms]
        times = iter(best_times(works, seconds=0, rounds=3))
        seconds = {name: min(next(times) for _ in forms) for name, forms in ways.items()}
        table = Table(
            f"{_NAME}, on {len(unseen)} photos that tuning never saw",
            *("", "Pictures a second", "Tuned over it", "Top-1 right", "Top-1 as in float32"),
        )
        answers = {name: np.array(forms[0](unseen)) for name, forms in ways.items()}
        for name, ids in answers.items():
            right = sum(ids == [truths[path.name] for path in unseen])
            gain = ratio(seconds[name], seconds["Inferry, tuned"])
            same = sum(ids == answers["Inferry, float32"])
            table.row(name, _TIMED / seconds[name], gain, right, same)


def harmed() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        name, photos = "timm/mobilenetv3_small_100.lamb_in1k", data_folder() / "imagenet"
        print(f"\n### {name}\n\n{inferry.tune(name, photos, Path(scratch, 'out'))}")
