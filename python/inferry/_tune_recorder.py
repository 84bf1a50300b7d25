"""Finds what each of a model's networks is fed, by running the model on an engine that listens."""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from inferry import _native
from inferry._engine import LoadOptions, ModelSource
from inferry._model import load
from inferry._native import Tensor
from inferry._session import Session

type Feed = dict[str, NDArray[Any]]

# For each network. One that reads lines or crops runs many times for a picture.
_MOST_FEEDS = 256
_MOST_BYTES = 512 << 20


class _Listener:
    def __init__(self, source: ModelSource, feeds: list[Feed]) -> None:
        self._session = Session(source.path, engine="onnxruntime", threads=1)
        self.inputs, self.outputs = self._session.inputs, self._session.outputs
        self._feeds = feeds

    def run(self, inputs: list[Tensor]) -> Mapping[str, Tensor]:
        named = {info.name: tensor for info, tensor in zip(self.inputs, inputs, strict=True)}
        held = sum(array.nbytes for feed in self._feeds for array in feed.values())
        if len(self._feeds) < _MOST_FEEDS and held < _MOST_BYTES:
            self._feeds.append({name: tensor.numpy().copy() for name, tensor in named.items()})
        return self._session.run(named)


class _Recorder:
    formats = ("onnx",)

    def __init__(self) -> None:
        self.feeds: dict[Path | None, list[Feed]] = defaultdict(list)

    def check_available(self) -> None: ...

    def load(self, source: ModelSource, options: LoadOptions) -> _Listener:
        return _Listener(source, self.feeds[source.path])


def record_feeds(folder: Path, pictures: list[Path]) -> dict[Path, list[Feed]]:
    """By each network's path from the folder."""
    name, recorder = f"recorder-{uuid.uuid4()}", _Recorder()
    _native.register_engine(name, recorder)
    try:
        model = load(folder, engine=name, threads=1)
    finally:
        _native.register_engine(name, None)
    # Loading may try a network on a blank picture.
    for feeds in recorder.feeds.values():
        feeds.clear()
    model(pictures)
    return {path.relative_to(folder): feeds for path, feeds in recorder.feeds.items() if path}
