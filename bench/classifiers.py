"""Ways to label JPEG files with a timm model on every core. Each has one or more forms."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image

import inferry
from bench import loop
from bench.timing import best_times

type Classifier = Callable[[list[Path]], list[int]]

CORES = len(os.sched_getaffinity(0))


class _Photos(torch.utils.data.Dataset):
    def __init__(self, transform: Any) -> None:
        self.transform = transform

    def __getitem__(self, path: Path) -> torch.Tensor:
        return self.transform(Image.open(path).convert("RGB"))


class Peers:
    def __init__(self, name: str) -> None:
        network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        self._network = network.to(memory_format=torch.channels_last)
        config = timm.data.resolve_model_data_config(network)
        self._photos = _Photos(timm.data.create_transform(**config))
        self._short = int(config["input_size"][-1] / config["crop_pct"])

    def loop(self, folder: Path) -> list[Classifier]:
        def form(threads: int) -> Classifier:
            one = partial(loop.classify, folder / "model.onnx", threads, self._short)
            return lambda paths: list(map(one, paths))

        return [form(threads) for threads in {1, CORES}]

    def loop_per_core(self, folder: Path) -> list[Classifier]:
        pool = ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn"))
        one = partial(loop.classify, folder / "model.onnx", 1, self._short)
        return [lambda paths: list(pool.map(one, paths, chunksize=4))]

    def timm(self) -> list[Classifier]:
        def form(batch: int, workers: int, threads: int) -> Classifier:
            order: list[Path] = []
            loader = torch.utils.data.DataLoader(
                self._photos, batch, sampler=order, num_workers=workers, persistent_workers=True
            )

            @torch.inference_mode()
            def classify(paths: list[Path]) -> list[int]:
                torch.set_num_threads(threads)
                order[:] = paths
                batches = (each.contiguous(memory_format=torch.channels_last) for each in loader)
                return torch.cat(list(map(self._network, batches))).argmax(1).tolist()

            return classify

        return [form(4, 1, CORES), form(16, 1, CORES), form(16, 1, 1), form(16, CORES, 1)]


def ours(folder: Path) -> list[Classifier]:
    model = inferry.load(folder)
    return [lambda paths: [result.classes[0].id for result in model.stream(paths)]]


def race(ways: dict[str, list[Classifier]], photos: list[Path], rounds: int) -> dict[str, float]:
    """The seconds of each way's best form."""
    works = [partial(form, photos) for forms in ways.values() for form in forms]
    times = iter(best_times(works, seconds=0, rounds=rounds))
    return {name: min(next(times) for _ in forms) for name, forms in ways.items()}
