"""Exports a timm or transformers classifier to ONNX, and checks the export against it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from inferry._error import Error, require
from inferry._preprocess import Preprocess
from inferry._session import Session
from inferry._staging import report

_INPUT = "pixel_values"
_OUTPUT = "logits"
_OPSET = 18
# Of the largest output. float32 rounding through a deep network stays well inside it.
_TOLERANCE = 1e-3


class _LogitsOnly(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixel_values: torch.Tensor) -> Any:
        return self.network(pixel_values=pixel_values).logits


def _load_network(name: str, snapshot: Path, config: dict[str, Any]) -> torch.nn.Module:
    if "architecture" in config:
        require(f"exporting {name}", "export", "timm")
        import timm

        return timm.create_model(f"local-dir:{snapshot}", pretrained=True, exportable=True)

    if config.get("auto_map"):
        raise Error(
            f"{name} needs code from its repository, which Inferry never runs", "unsupported"
        )
    if not any("ForImageClassification" in kind for kind in config.get("architectures", [])):
        kinds = ", ".join(config.get("architectures", [])) or "of an unknown kind"
        raise Error(
            f"{name} is {kinds}; this version exports only image classifiers", "unsupported"
        )
    require(f"exporting {name}", "export", "transformers")
    import transformers

    network, loading = transformers.AutoModelForImageClassification.from_pretrained(
        snapshot,
        trust_remote_code=False,
        # A config may name an attention kernel on the hub, which would be fetched and run.
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(loading["missing_keys"]):
        raise Error(f"{name} has no weights for {', '.join(missing[:3])}", "invalid_model")
    return _LogitsOnly(network)


def _sample_batch(folder: Path, count: int) -> torch.Tensor:
    """Blurred noise through the model's own preprocessing, which refuses a bad config early."""
    pictures = np.random.default_rng(count).integers(0, 256, (count, 24, 24, 3), dtype=np.uint8)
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


def check_export(
    name: str, network: torch.nn.Module, file: Path, batches: list[torch.Tensor]
) -> None:
    session = Session(file, engine="onnxruntime")
    for batch in batches:
        with torch.no_grad():
            expected = network(batch).numpy()
        actual = session.run({_INPUT: batch})[_OUTPUT].numpy()
        difference = np.abs(actual - expected).max() if actual.shape == expected.shape else np.inf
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
        network = _load_network(name, snapshot, config).eval()
        torch.onnx.export(
            network,
            (_sample_batch(folder, 2),),
            file,
            input_names=[_INPUT],
            output_names=[_OUTPUT],
            dynamic_shapes=({0: "batch"},),
            opset_version=_OPSET,
            external_data=False,
            verbose=False,
        )
    report("checking the export against the original network")
    check_export(name, network, file, [_sample_batch(folder, 1), _sample_batch(folder, 3)])
