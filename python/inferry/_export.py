"""Exports a timm or transformers model to ONNX, and checks the export against it."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray

from inferry._error import Error
from inferry._originals import load_original
from inferry._preprocess import Preprocess
from inferry._session import Session
from inferry._staging import report

_INPUT = "pixel_values"
_OPSET = 18
_DEPTH_HEAD = "DepthAnythingDepthEstimationHead"
# Of the largest output. float32 rounding through a deep network stays well inside it.
_TOLERANCE = 1e-3


def _sample_batch(folder: Path, count: int, height: int, width: int) -> torch.Tensor:
    """Blurred noise through the model's own preprocessing, which refuses a bad config early."""
    shape = (count, height, width, 3)
    pictures = np.random.default_rng(count).integers(0, 256, shape, dtype=np.uint8)
    return torch.from_dlpack(Preprocess.from_config(folder)(list(pictures)))


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@contextmanager
def _sizes_kept_symbolic(network: torch.nn.Module) -> Iterator[None]:
    """Depth Anything calls int() on its output's size, which would fix that at the sample's."""
    heads = [part for part in network.modules() if type(part).__name__ == _DEPTH_HEAD]
    with ExitStack() as stack:
        for head in heads:
            module = sys.modules[type(head).__module__]
            stack.enter_context(mock.patch.object(module, "int", torch.sym_int, create=True))
        yield


def _difference(actual: NDArray[Any], expected: NDArray[Any], has_queries: bool) -> float:
    if actual.shape != expected.shape:
        return np.inf
    if not has_queries:
        return float(np.abs(actual - expected).max())
    # A detector may pick its queries by their scores, so rounding can reorder or swap a few.
    nearest = [
        np.abs(ours - query).max(1).min()
        for ours, theirs in zip(actual, expected, strict=True)
        for query in theirs
    ]
    return float(np.quantile(nearest, 0.95))


def check_export(
    name: str, network: torch.nn.Module, file: Path, batches: list[torch.Tensor]
) -> None:
    session = Session(file, engine="onnxruntime")
    for batch in batches:
        with torch.no_grad():
            originals = network(batch)
        exported = session.run({_INPUT: batch})
        for output, original in originals.items():
            expected = original.numpy()
            difference = _difference(exported[output].numpy(), expected, "pred_boxes" in originals)
            if not difference <= _TOLERANCE * np.abs(expected).max():
                raise Error(
                    f"the export of {name} differs from the original by {difference:.3g}",
                    "invalid_model",
                )


def export(name: str, snapshot: Path, config: dict[str, Any], folder: Path) -> None:
    """Adds model.onnx to a folder that holds the model's configs."""
    report(f"exporting {name} to ONNX")
    file = folder / "model.onnx"
    with _quiet_exporter():
        network = load_original(name, snapshot, config)
        wide, tall = _sample_batch(folder, 1, 24, 30), _sample_batch(folder, 3, 26, 24)
        axes = {0: "batch"}
        if wide.shape[1:] != tall.shape[1:]:
            axes |= {2: "height", 3: "width"}
        with torch.no_grad():
            outputs = list(network(wide))
        with _sizes_kept_symbolic(network):
            torch.onnx.export(
                network,
                (_sample_batch(folder, 2, 24, 28),),
                file,
                input_names=[_INPUT],
                output_names=outputs,
                dynamic_shapes=(axes,),
                opset_version=_OPSET,
                external_data=False,
                verbose=False,
            )
    report("checking the export against the original network")
    check_export(name, network, file, [wide, tall])
