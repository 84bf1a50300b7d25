"""Converts a Paddle 3 model to ONNX for the native engines, and checks it against Paddle."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inferry._error import Error
from inferry._native import TensorInfo
from inferry._session import Session
from inferry._staging import report, staged

# Its default optimiser would install packages as it runs.
_EXPORT = (
    "import sys, paddle2onnx;"
    "paddle2onnx.export(*sys.argv[1:], opset_version=17, optimize_tool='None')"
)
_SAMPLE_SIDE = 320
_TOLERANCE = 1e-3


def _sample(info: TensorInfo) -> NDArray[Any]:
    sizes = enumerate(info.shape or ())
    shape = [
        size if isinstance(size, int) else (_SAMPLE_SIDE if axis else 1) for axis, size in sizes
    ]
    if info.name == "im_shape":
        return np.full(shape, _SAMPLE_SIDE, info.dtype)
    if len(shape) < 3:
        return np.ones(shape, info.dtype)
    return np.random.default_rng(0).random(shape).astype(info.dtype)


def check_conversion(model: Path, converted: Path) -> None:
    original = Session(model, engine="paddle", options={"onednn": 0})
    inputs = {info.name: _sample(info) for info in original.inputs}
    session = Session(converted, engine="onnxruntime")
    actual = session.run({info.name: inputs[info.name] for info in session.inputs})
    for (name, expected), got in zip(original.run(inputs).items(), actual.values(), strict=True):
        wanted = expected.numpy().astype(np.float64)
        limit = _TOLERANCE * np.abs(wanted).max(initial=0)
        if got.shape != expected.shape or not np.allclose(got, wanted, rtol=0, atol=limit):
            raise Error(
                f"its conversion to ONNX differs from Paddle's own output '{name}'", "invalid_model"
            )


def convert(model: Path, target: Path) -> None:
    with staged(target) as draft:
        if target.exists():
            return
        report(f"converting {model} to ONNX")
        # In a process of its own, since it aborts on an operator that it does not know.
        command: list[str | Path] = [
            sys.executable,
            "-P",
            "-c",
            _EXPORT,
            model,
            model.with_suffix(".pdiparams"),
            draft,
        ]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode != 0 or not draft.is_file():
            last_line = (done.stdout + done.stderr).strip().rpartition("\n")[2]
            raise Error(f"paddle2onnx cannot convert it: {last_line}", "invalid_model")
        check_conversion(model, draft)
