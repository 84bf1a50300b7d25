"""Converts a Paddle 3 model to ONNX for the native engines, and checks it against Paddle."""

import json
import subprocess
import sys
import tempfile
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


def _narrowed(node: dict[str, Any]) -> dict[str, Any]:
    """Paddle 3.3 saves these settings as float64, which paddle2onnx refuses or misreads."""
    if node.get("N") in ("scale", "epsilon", "negative_slope") and "AT" in node:
        values = node["AT"]["D"] if node["AT"]["#"] == "0.a_array" else [node["AT"]]
        for value in values:
            if value["#"] == "0.a_f64":
                value["#"] = "0.a_f32"
    return node


def convert(model: Path, target: Path) -> None:
    with staged(target) as draft, tempfile.TemporaryDirectory() as folder:
        if target.exists():
            return
        report(f"converting {model} to ONNX")
        program = Path(folder, "model.json")
        program.write_text(json.dumps(json.loads(model.read_bytes(), object_hook=_narrowed)))
        # In a process of its own, since it aborts on an operator that it does not know.
        files = program, model.with_suffix(".pdiparams"), draft
        done = subprocess.run(
            [sys.executable, "-P", "-c", _EXPORT, *files],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode != 0 or not draft.is_file():
            lines = (done.stdout + done.stderr).strip().splitlines() or ["it gave no reason"]
            reason = next((line for line in lines if "[ERROR]" in line), lines[-1])
            raise Error(f"paddle2onnx cannot convert it: {reason}", "invalid_model")
        check_conversion(model, draft)
