import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, overload

from inferry import _hub, _native
from inferry._error import Error
from inferry._native import Limits, Result
from inferry._session import Session, option_texts
from inferry._types import PictureLike, StrPath


class Model:
    """Pictures in, answers out. Get one from `load`. Threads may share it."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @property
    def session(self) -> Session:
        """The network alone."""
        return Session._wrapping(self._native.session)

    @property
    def labels(self) -> list[str]:
        return self._native.labels

    def to_yaml(self) -> str:
        """The model's config, translated into an inferry.yaml."""
        return self._native.yaml

    @overload
    def __call__(self, pictures: list[Any] | tuple[PictureLike, ...]) -> list[Result]: ...
    @overload
    def __call__(self, pictures: PictureLike) -> Result: ...
    def __call__(self, pictures: object) -> Result | list[Result]:
        """One picture that fails raises. In a list it gets a result with `error` set."""
        if isinstance(pictures, list | tuple):
            return self._native.many(pictures)
        return self._native.one(pictures)

    def stream(self, pictures: Iterable[PictureLike]) -> Iterator[Result]:
        """Results in order, in bounded memory. It reads a few pictures ahead."""
        if isinstance(pictures, str | bytes | os.PathLike):
            raise Error("stream takes an iterable of pictures; call the model for just one")
        return self._results(self._native.stream(pictures))

    @staticmethod
    def _results(stream: _native.ResultStream) -> Iterator[Result]:
        # A generator refuses to be entered by two threads at once, which the stream needs.
        while (result := stream.next()) is not None:
            yield result

    def __repr__(self) -> str:
        return f"Model(engine={self.session.engine!r}, labels={len(self.labels)})"


def load(
    model: StrPath,
    *,
    engine: str = "auto",
    device: str = "cpu",
    threads: int = 0,
    batch_size: int = 1,
    top_k: int | None = None,
    decode: Literal["exact", "fast"] = "exact",
    limits: Limits | None = None,
    options: Mapping[str, object] | None = None,
) -> Model:
    """Loads a model folder, a network's file, or a Hugging Face model, which is pulled once.

    `threads` covers decoding and the engine together, and is 0 for every core.
    """
    path = _hub.resolve(model)
    return Model(
        _native.Model(
            path,
            engine,
            device,
            threads,
            batch_size,
            top_k,
            decode,
            limits or Limits(),
            option_texts(options),
        )
    )
