"""The C++ side of the benchmarks."""

import ctypes
import json
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from bench.timing import Work

native = ctypes.CDLL(str(Path(__file__).parents[1] / "build/release/lib/libbenchmarks.so"))
native.new_workload.restype = native.new_call.restype = ctypes.c_void_p


def keep_freed_memory() -> None:
    """Page faults on fresh memory would slow the peers several-fold."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)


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
