import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from inferry import _hub, _native
from inferry._native import Tensor, TensorInfo, Via
from inferry._processes import PerProcess, fitted, from_anywhere
from inferry._types import TensorLike


def option_texts(options: Mapping[str, object] | None) -> dict[str, str]:
    return {
        key: str(int(value) if isinstance(value, bool) else value)
        for key, value in (options or {}).items()
    }


def _open(model: object, threads: int, streams: int, **settings: Any) -> _native.Session:
    if isinstance(model, str | os.PathLike):
        model = _hub.resolve(model)
    if (share := fitted(threads)) != threads:
        threads = max(share, streams)
    return _native.Session(model, threads=threads, streams=streams, **settings)


class Session(PerProcess[_native.Session]):
    """A network on an engine: tensors in, tensors out. Threads and processes may share one.

    `model` is a file, a folder, a Hugging Face name, a file's bytes, or a live torch module. Bytes
    are ONNX unless `format` gives another extension, and may come with their `weights`. `threads`,
    0 for every core, are divided among `streams` calls at once. `options` need a named engine.
    """

    def __init__(
        self,
        model: object,
        *,
        engine: str = "auto",
        device: str = "cpu",
        threads: int = 0,
        streams: int = 1,
        options: Mapping[str, object] | None = None,
        format: str = "",
        weights: bytes | None = None,
    ) -> None:
        if isinstance(model, bytearray | memoryview):
            model = bytes(model)
        make = partial(
            _open,
            weights=weights,
            format=format,
            engine=engine,
            device=device,
            threads=threads,
            streams=streams,
            options=option_texts(options),
        )
        self._hold(make(model), partial(make, from_anywhere(model)))

    @classmethod
    def _made_by(cls, make: Callable[[], _native.Session]) -> Self:
        self = cls.__new__(cls)
        self._hold(make(), make)
        return self

    @property
    def inputs(self) -> list[TensorInfo]:
        return self._native.inputs

    @property
    def outputs(self) -> list[TensorInfo]:
        """Empty if only a run can tell."""
        return self._native.outputs

    @property
    def engine(self) -> str:
        return self._native.engine

    @property
    def engine_reason(self) -> str:
        """Why that engine was chosen."""
        return self._native.engine_reason

    def run(
        self,
        inputs: Mapping[str, TensorLike | Via],
        outputs: Mapping[str, TensorLike | Via] | None = None,
        *,
        stream: int = 0,
    ) -> dict[str, Tensor]:
        """Gives every output. One that has an array in `outputs` is written there.

        Outputs stay on the GPU if an input came from there, in order with the CUDA stream at the
        address `stream`.
        """
        return self._native.run(inputs, outputs, stream)

    def __repr__(self) -> str:
        return f"Session(engine={self.engine!r}, inputs={self.inputs}, outputs={self.outputs})"
