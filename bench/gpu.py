"""Preprocessing on a GPU beside torchvision's. `python -m bench.gpu FOLDER` takes other JPEGs."""

import itertools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

import inferry
from bench import photos
from bench.timing import Table, Work, best_times, ratio
from inferry import steps

DEVICE = "cuda"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CHAIN = [
    steps.resize(short=256, like="torchvision"),
    steps.crop(size=224),
    steps.normalize(MEAN, STD, 1 / 255),
]
BATCHES = (1, 32, 256)
CALLS = 8


def times(*works: Work) -> list[float]:
    """Seconds a call, when several are queued before the wait."""

    def waited(work: Work) -> Work:
        def run() -> None:
            for _ in range(CALLS):
                work()
            torch.cuda.synchronize()

        return run

    return [seconds / CALLS for seconds in best_times([waited(work) for work in works])]


def copy_bandwidth() -> float:
    """Bytes read and written in a second, on more memory than the cache holds."""
    source = torch.empty(512 << 20, dtype=torch.uint8, device=DEVICE)
    target = torch.empty_like(source)
    return 2 * source.numel() / times(lambda: target.copy_(source))[0]


def bytes_moved(batch: inferry.Batch) -> float:
    """The window of each picture that survives the crop, and the batch."""
    windows = sum(mapping.matrix[0] * mapping.matrix[4] for mapping in batch.mappings)
    return 3 * windows * batch.shape[2] * batch.shape[3] + batch.nbytes


def torchvisions() -> tuple[Callable[..., torch.Tensor], Callable[..., torch.Tensor]] | None:
    """Its transforms of a stack or a list of CHW pictures, and those after its nvJPEG decoding."""
    try:
        from torchvision import io
        from torchvision.transforms.v2 import functional
    except ImportError:
        return None

    def cropped(pixels: torch.Tensor) -> torch.Tensor:
        return functional.center_crop(functional.resize(pixels, [256]), [224])

    def transform(pixels: torch.Tensor | list[torch.Tensor]) -> torch.Tensor:
        is_list = isinstance(pixels, list)
        batch = torch.stack([cropped(one) for one in pixels]) if is_list else cropped(pixels)
        floats = functional.to_dtype(batch, torch.float32, scale=True)
        return functional.normalize(floats, MEAN, STD, inplace=True)

    def decode(files: list[torch.Tensor]) -> torch.Tensor:
        return transform(io.decode_jpeg(files, io.ImageReadMode.RGB, DEVICE))

    return transform, decode


def compared(ours: Work, theirs: Work | None) -> tuple[float, list[object]]:
    """Our seconds, and the table's cells."""
    if theirs is None:
        (own,) = times(ours)
        return own, [own * 1e3, "not installed", "-"]
    own, other = times(ours, theirs)
    return own, [own * 1e3, other * 1e3, ratio(other, own)]


def measure(files: Sequence[bytes]) -> None:
    peer = torchvisions()
    bandwidth = copy_bandwidth()
    table = Table(
        f"{inferry.gpu_name(DEVICE)}, copying {bandwidth / 1e9:.0f} GB/s: ms a batch",
        *("From", "Batch", "Inferry", "torchvision", "Gain", "Of the copy bandwidth"),
    )
    exact = inferry.Preprocess(CHAIN, device=DEVICE)
    fast = inferry.Preprocess(CHAIN, device=DEVICE, decode="fast")

    def from_pixels(name: str, ours: list[torch.Tensor], theirs: object) -> None:
        seconds, cells = compared(lambda: exact(ours), peer and (lambda: peer[0](theirs)))
        table.row(name, len(ours), *cells, f"{bytes_moved(exact(ours)) / seconds / bandwidth:.0%}")

    def from_jpegs(name: str, pre: inferry.Preprocess, batch: list[bytes]) -> None:
        encoded = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in batch]
        _, cells = compared(lambda: pre(batch), peer and (lambda: peer[1](encoded)))
        table.row(name, len(batch), *cells, "-")

    for count in BATCHES:
        batch = list(itertools.islice(itertools.cycle(files), count))
        # Each side gets the layout that it is made for.
        mixed = [torch.from_dlpack(inferry.decode(file)).to(DEVICE) for file in batch]
        from_pixels(
            "pixels, mixed sizes", mixed, [one.permute(2, 0, 1).contiguous() for one in mixed]
        )
        equal = torch.stack([mixed[0]] * count)
        from_pixels("pixels, equal sizes", list(equal), equal.permute(0, 3, 1, 2).contiguous())
        from_jpegs("JPEG, fast", fast, batch)
        from_jpegs("JPEG, exact", exact, batch)


def gpu(folder: Path | None = None) -> None:
    if not inferry.gpus() or not torch.cuda.is_available():
        print("gpu: skipped, since Inferry or torch has no GPU here")
    elif folder:
        measure([path.read_bytes() for path in sorted(folder.iterdir())])
    else:
        measure(photos.files("imagenet"))


if __name__ == "__main__":
    gpu(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
