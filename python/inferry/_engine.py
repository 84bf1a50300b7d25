"""What an engine or a converter written in Python implements."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from inferry._error import Error
from inferry._native import Tensor, TensorInfo
from inferry._types import TensorLike


class ModelSource(NamedTuple):
    """One of `path`, `data` and `object` is set."""

    format: str
    path: Path | None
    data: bytes | None
    weights: bytes | None
    object: Any


class LoadOptions(NamedTuple):
    device: str
    threads: int
    streams: int
    options: dict[str, str]


class Network(Protocol):
    """A loaded model. `outputs` may be empty if only a run can tell.

    One that sets `on_device = True` gets a Model's batches on the GPU that it was loaded for.
    """

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]

    def run(self, inputs: list[Tensor]) -> Sequence[TensorLike] | Mapping[str, TensorLike]:
        """Threads call it at once. It must not change its inputs, nor outputs that it has given."""


class Engine(Protocol):
    @property
    def formats(self) -> Sequence[str]:
        """File extensions without their dot, and "object" for live objects."""

    def check_available(self) -> None:
        """Raises, saying what to install, if the engine cannot be used here."""

    def load(self, source: ModelSource, options: LoadOptions) -> Network: ...


class Converter(Protocol):
    """Holds no state. `stream` is the address of the device's stream, and 0 on the CPU."""

    def to_engine(
        self, given: list[Tensor], inputs: list[TensorInfo], stream: int
    ) -> Sequence[TensorLike]:
        """Makes an array for each of `inputs` from the arrays of a `Via`."""

    def from_engine(self, output: Tensor, given: list[Tensor], stream: int) -> TensorLike: ...


def check_options(engine: str, options: LoadOptions, valid: Sequence[str] = ()) -> None:
    if unknown := sorted(set(options.options) - set(valid)):
        raise Error(f"unknown {engine} option '{unknown[0]}' (valid: {', '.join(valid) or 'none'})")


def require_cpu(engine: str, options: LoadOptions) -> None:
    if options.device != "cpu":
        raise Error(
            f"this version of Inferry runs {engine} only on the CPU, not on {options.device}",
            "engine_unavailable",
        )


def home_of(inputs: Sequence[Tensor]) -> str:
    """Outputs go where the inputs came from."""
    return next((tensor.device for tensor in inputs if tensor.device != "cpu"), "cpu")


def writable(tensor: Tensor) -> Tensor:
    """For libraries that have no read-only tensors."""
    return tensor.clone() if tensor.read_only else tensor
