"""Tells the native library what this Python has, without importing any engine."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

from inferry import _native
from inferry._engine import LoadOptions, ModelSource, Network
from inferry._error import require

_LIBRARIES = {"onnxruntime": "capi/libonnxruntime.so*", "openvino": "libs/libopenvino_c.so*"}
# Where NVIDIA's packages keep their libraries.
_GPU_FOLDERS = ("nvidia/cu13/lib", "nvidia/cudnn/lib", "tensorrt_libs")


class _HostedEngine(NamedTuple):
    """The engine of the package `name`, whose network is in our module of that name."""

    name: str
    formats: tuple[str, ...]

    def check_available(self) -> None:
        require(f"engine {self.name}", self.name, self.name, code="engine_unavailable")

    def load(self, source: ModelSource, options: LoadOptions) -> Network:
        from inferry._coexistence import prepare_for

        prepare_for(self.name)
        network: Network = importlib.import_module(f"inferry._{self.name}").load(source, options)
        return network


_HOSTED_ENGINES = (
    _HostedEngine("paddle", ("pdmodel", "json")),
    _HostedEngine("torch", ("pt2", "torchscript", "pt", "object")),
    _HostedEngine("mindspore", ("mindir",)),
)


def _convert_paddle(model: Path, target: Path) -> None:
    require(
        "converting a Paddle 3 model", "paddle", "paddle", "paddle2onnx", code="engine_unavailable"
    )
    from inferry import _paddle_conversion

    _paddle_conversion.convert(model, target)


def connect_engines() -> None:
    for name, pattern in _LIBRARIES.items():
        package = importlib.util.find_spec(name)
        libraries = Path(package.origin).parent.glob(pattern) if package and package.origin else []
        if library := max(libraries, default=None):
            _native.set_engine_library(name, library)
    for packages in filter(None, sys.path):
        for folder in _GPU_FOLDERS:
            _native.add_library_folder(f"{packages}/{folder}")
    for engine in _HOSTED_ENGINES:
        _native.register_engine(engine.name, engine)
    _native.set_paddle_converter(_convert_paddle)
