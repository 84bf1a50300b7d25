import os
from collections.abc import Mapping
from typing import Self

from inferry import _hub, _native
from inferry._native import Tensor, TensorInfo, Via
from inferry._types import TensorLike


def option_texts(options: Mapping[str, object] | None) -> dict[str, str]:
    return {
        key: str(int(value) if isinstance(value, bool) else value)
        for key, value in (options or {}).items()
    }


class Session:
    """A network on an engine: tensors in, tensors out. Threads may share one.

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
        if isinstance(model, str | os.PathLike):
            model = _hub.resolve(model)
        elif isinstance(model, bytearray | memoryview):
            model = bytes(model)
        self._native = _native.Session(
            model, weights, format, engine, device, threads, streams, option_texts(options)
        )

    @classmethod
    def _wrapping(cls, native: _native.Session) -> Self:
        self = cls.__new__(cls)
        self._native = native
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
    ) -> dict[str, Tensor]:
        """Gives every output. One that has an array in `outputs` is written there."""
        return self._native.run(inputs, outputs)

    def __repr__(self) -> str:
        return f"Session(engine={self.engine!r}, inputs={self.inputs}, outputs={self.outputs})"
