"""Timing, and the C++ side of the benchmarks."""

import ctypes
import json
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

type Work = Callable[[], object]

native = ctypes.CDLL(str(Path(__file__).parents[1] / "build/release/lib/libbenchmarks.so"))
native.new_workload.restype = native.new_call.restype = ctypes.c_void_p


def keep_freed_memory() -> None:
    """Page faults on fresh memory would slow the peers several-fold."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)


def best_times(works: Sequence[Work], seconds: float = 1.0, rounds: int = 5) -> list[float]:
    """The best time of each, in seconds. They take turns, so that drift touches all alike."""
    best = [float("inf")] * len(works)
    for work in works:
        work()
    end = time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < end:
        rounds -= 1
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def each(function: Callable[[Any], object], items: Iterable[Any]) -> Work:
    held = list(items)

    def work() -> None:
        for item in held:
            function(item)

    return work


def integers(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def in_cpp(
    steps: Sequence[object],
    pictures: Sequence[Any],
    pixel_format: str = "auto",
    as_bytes: bool = False,
) -> Work:
    """Preprocesses files' bytes or arrays through the C++ API, one call for each."""
    workload = ctypes.c_void_p(native.new_workload(json.dumps(steps).encode(), as_bytes))
    for picture in pictures:
        if isinstance(picture, bytes):
            native.add_file(workload, picture, ctypes.c_size_t(len(picture)))
        else:
            layout = integers(picture.shape), integers(picture.strides)
            native.add_array(
                workload,
                ctypes.c_void_p(picture.ctypes.data),
                picture.ndim,
                *layout,
                pixel_format.encode(),
            )

    def work(_kept_alive: object = pictures) -> None:
        native.run_workload(workload)

    weakref.finalize(work, native.delete_workload, workload)
    return work


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    @staticmethod
    def row(*cells: object) -> None:
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.2f}x"
