"""Copies a model, with all of its parts, into a folder that needs nothing outside it."""

import shutil
from pathlib import Path

import onnx
from onnx.external_data_helper import uses_external_data

from inferry import _native
from inferry._error import Error
from inferry._session import Session

_PARTS = ("detect", "orient", "recognize", "classify", "embed")
_WEIGHTS = {".xml": ".bin", ".pdmodel": ".pdiparams", ".json": ".pdiparams"}
_CONFIG = "inferry.yaml"
_QUANTISED = {"DequantizeLinear", "QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger"}


class ModelCopy:
    """The copy has no `runtime` section, so it runs as an untuned model does."""

    def __init__(self, model: Path, folder: Path, engine: str) -> None:
        self.folder = folder
        self.networks: list[Path] = []
        """From the folder."""
        self.is_quantised = False
        self._engine = engine
        spec = _native.find_spec(model)
        if spec is None:
            raise Error(f"{model} has no config; `inferry init` drafts one", "invalid_config")
        self._spec = spec
        self._copy(spec, folder)

    def copy_to(self, folder: Path) -> None:
        """A further copy, whose networks the caller replaces."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.folder, folder)

    def store_runtime(
        self, folder: Path, engine: str, threads: int, streams: int, batch_size: int, precision: str
    ) -> None:
        self._spec.set_runtime(engine, threads, streams, batch_size, precision)
        (folder / _CONFIG).write_text(self._spec.to_yaml(), "utf-8")

    def _copy(self, spec: _native.Spec, folder: Path) -> None:
        folder.mkdir()
        has_network = not (spec.parts.detect or spec.parts.recognize)
        spec.model = self._copy_network(spec.model, folder) if has_network else folder
        for name in _PARTS:
            if part := getattr(spec.parts, name):
                self._copy_part(_native.locate_model(part), folder / name)
                setattr(spec.parts, name, folder / name)
        if spec.labels_file:
            spec.labels_file = shutil.copyfile(spec.labels_file, folder / "labels.txt")
        spec.config = folder / _CONFIG
        spec.set_runtime()
        spec.config.write_text(spec.to_yaml(), "utf-8")

    def _copy_part(self, part: Path, folder: Path) -> None:
        spec = _native.find_spec(part)
        if spec and not any(getattr(spec.parts, name) for name in _PARTS):
            self._copy(spec, folder)
        else:
            folder.mkdir()
            self._copy_network(part, folder)

    def _copy_network(self, model: Path, folder: Path) -> Path:
        # Only loading tells which of a folder's files is used, or what it is converted to.
        source = _native.network_file(Session(model, engine=self._engine, threads=1)._native)
        suffix = source.suffix.lower() or ".onnx"
        target = shutil.copyfile(source, folder / f"model{suffix}")
        if weights := _WEIGHTS.get(suffix):
            shutil.copyfile(source.with_suffix(weights), target.with_suffix(weights))
        if suffix == ".onnx":
            graph = onnx.load(source, "protobuf", load_external_data=False).graph
            self.is_quantised |= any(node.op_type in _QUANTISED for node in graph.node)
            if any(map(uses_external_data, graph.initializer)):
                whole = onnx.load(source, "protobuf")
                onnx.save(whole, target, save_as_external_data=True, location="model.onnx.data")
        for file in (model if model.is_dir() else model.parent).iterdir():
            if file.stem.upper() in ("LICENSE", "LICENCE", "NOTICE") and file.is_file():
                shutil.copyfile(file, folder / file.name)
        self.networks.append(target.relative_to(self.folder))
        return target
