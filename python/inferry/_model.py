import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, TypedDict, Unpack, overload

from inferry import _hub, _native
from inferry._error import Error
from inferry._native import Limits, Result, Tensor
from inferry._processes import PerProcess, fitted, from_anywhere
from inferry._session import Session, option_texts
from inferry._types import PictureLike, StrPath

type Postprocessor = Callable[[dict[str, Tensor], _native.Mapping], Result]


class Filters(TypedDict, total=False):
    """What to keep of an answer, for a model or for one call."""

    top_k: int | None
    score: float | None
    iou: float | None
    classes: Iterable[str | int] | str | int | None
    max_objects: int | None


def _filters(
    *,
    top_k: int | None = None,
    score: float | None = None,
    iou: float | None = None,
    classes: Iterable[str | int] | str | int | None = None,
    max_objects: int | None = None,
) -> _native.Filters:
    if classes is None:
        return _native.Filters(top_k, score, iou, [], max_objects)
    names = [str(name) for name in ([classes] if isinstance(classes, str | int) else classes)]
    if not names:
        raise Error("classes is empty; give None to keep them all")
    return _native.Filters(top_k, score, iou, names, max_objects)


def _open(model: StrPath, threads: int, **settings: Any) -> _native.Model:
    return _native.Model(_hub.resolve(model), threads=fitted(threads), **settings)


def _session_of(model: "Model") -> _native.Session:
    return model._native.session


class Model(PerProcess[_native.Model]):
    """Pictures in, answers out. Get one from `load`. Threads and processes may share it."""

    def __init__(self, native: _native.Model, remake: Callable[[], _native.Model]) -> None:
        self._hold(native, remake)

    @property
    def session(self) -> Session:
        """The network alone."""
        return Session._made_by(partial(_session_of, self))

    @property
    def task(self) -> str | None:
        return self._native.task

    @property
    def labels(self) -> list[str]:
        return self._native.labels

    def to_yaml(self) -> str:
        """The model's config, translated into an inferry.yaml."""
        return self._native.yaml

    @overload
    def __call__(
        self, pictures: list[Any] | tuple[PictureLike, ...], **filters: Unpack[Filters]
    ) -> list[Result]: ...
    @overload
    def __call__(self, pictures: PictureLike, **filters: Unpack[Filters]) -> Result: ...
    def __call__(self, pictures: object, **filters: Unpack[Filters]) -> Result | list[Result]:
        """One picture that fails raises. In a list it gets a result with `error` set."""
        if isinstance(pictures, list | tuple):
            return self._native.many(pictures, _filters(**filters))
        return self._native.one(pictures, _filters(**filters))

    def stream(
        self, pictures: Iterable[PictureLike], **filters: Unpack[Filters]
    ) -> Iterator[Result]:
        """Results in order, in bounded memory. It reads a few pictures ahead."""
        if isinstance(pictures, str | bytes | os.PathLike):
            raise Error("stream takes an iterable of pictures; call the model for just one")
        return self._results(self._native.stream(pictures, _filters(**filters)))

    @staticmethod
    def _results(stream: _native.ResultStream) -> Iterator[Result]:
        # A generator refuses to be entered by two threads at once, which the stream needs.
        while (result := stream.next()) is not None:
            yield result

    def __repr__(self) -> str:
        return (
            f"Model(task={self.task!r}, engine={self.session.engine!r}, labels={len(self.labels)})"
        )


def load(
    model: StrPath,
    *,
    engine: str = "auto",
    device: str = "cpu",
    threads: int = 0,
    streams: int = 0,
    batch_size: int = 0,
    decode: Literal["exact", "fast"] = "exact",
    limits: Limits | None = None,
    options: Mapping[str, object] | None = None,
    task: str | None = None,
    normalize: bool | None = None,
    raw: bool = False,
    postprocess: Postprocessor | None = None,
    **filters: Unpack[Filters],
) -> Model:
    """Loads a model folder, a network's file, or a Hugging Face model, which is pulled once.

    `threads` covers decoding and the engine together, and is 0 for every core. `streams` runs at
    once divide them, one for each by default. A tuned folder has its own defaults. With `raw`,
    results hold `outputs` and `mapping`; `postprocess` takes those two and returns a `Result`.
    """
    make = partial(
        _open,
        engine=engine,
        device=device,
        threads=threads,
        streams=streams,
        batch_size=batch_size,
        decode=decode,
        limits=limits or Limits(),
        options=option_texts(options),
        task=task,
        filters=_filters(**filters),
        normalize=normalize,
        raw=raw,
        postprocess=postprocess,
    )
    return Model(make(model), partial(make, from_anywhere(model)))
