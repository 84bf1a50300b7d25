import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, Self

from inferry import _native
from inferry._error import Error
from inferry._native import Batch, Limits
from inferry._processes import PerProcess, fitted, from_anywhere
from inferry._types import PictureLike, StrPath
from inferry.steps import Step


def _as_plain_data(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise Error(f"a step cannot hold {type(value).__name__}", "invalid_config")


def _of_steps(
    text: str, dtype: str, layout: str, threads: int, decode: str, limits: Limits, device: str
) -> _native.Preprocess:
    return _native.Preprocess.from_steps(
        text, dtype, layout, fitted(threads), decode, limits, device
    )


def _of_config(
    threads: int, decode: str, limits: Limits, device: str, config: StrPath
) -> _native.Preprocess:
    path = _native.locate_model(config)
    return _native.Preprocess.from_config(path, fitted(threads), decode, limits, device)


class Preprocess(PerProcess[_native.Preprocess]):
    """Turns pictures into a model's input, in one pass. Threads and processes may share one.

    `threads` is 0 for every core. `decode="fast"` lets large JPEGs decode at a reduced scale, or
    by the GPU. `device` is where the steps run and the batch lies.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        *,
        dtype: Literal["float32", "float16", "uint8"] = "float32",
        layout: Literal["nchw", "nhwc"] = "nchw",
        threads: int = 0,
        decode: Literal["exact", "fast"] = "exact",
        limits: Limits | None = None,
        device: str = "cpu",
    ) -> None:
        text = json.dumps(steps, default=_as_plain_data)
        make = partial(_of_steps, text, dtype, layout, threads, decode, limits or Limits(), device)
        self._hold(make(), make)

    @classmethod
    def from_config(
        cls,
        config: StrPath,
        *,
        threads: int = 0,
        decode: Literal["exact", "fast"] = "exact",
        limits: Limits | None = None,
        device: str = "cpu",
    ) -> Self:
        """From any supported config file, a model's folder or file, or a pulled model's name."""
        self = cls.__new__(cls)
        make = partial(_of_config, threads, decode, limits or Limits(), device)
        self._hold(make(config), partial(make, from_anywhere(config)))
        return self

    def __call__(self, pictures: PictureLike | Sequence[PictureLike], *, stream: int = 0) -> Batch:
        """One picture gives a batch of one. It raises for the first picture that fails.

        On a GPU the work is queued, in order with the CUDA stream at the address `stream`.
        """
        return self._native.run(
            pictures if isinstance(pictures, list | tuple) else (pictures,), stream
        )
