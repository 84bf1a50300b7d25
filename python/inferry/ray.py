"""A stage for Ray Data's `map_batches`: pictures in, columns of answers out."""

import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from inferry._error import Error, require
from inferry._model import Model, load
from inferry._types import StrPath

require("inferry.ray", "ray", "pyarrow")
import pyarrow as pa  # noqa: E402

__all__ = ["Predictor"]

_NUMBERS = pa.list_(pa.float32())
_POINTS = pa.list_(_NUMBERS)
_MASK = pa.struct({"size": pa.list_(pa.int32()), "counts": pa.string()})
_LABELLED = {"id": pa.int32(), "label": pa.string()}
_CLASSES = pa.list_(pa.struct({**_LABELLED, "score": pa.float32()}))
_OBJECT = {
    **_LABELLED,
    "score": pa.float32(),
    "box": _NUMBERS,
    "mask": _MASK,
    "keypoints": _POINTS,
    "polygon": _POINTS,
    "classes": _CLASSES,
    "embedding": _NUMBERS,
}
_LINE = {"text": pa.string(), "score": pa.float32(), "polygon": _POINTS}
_ERROR = pa.struct({"code": pa.string(), "message": pa.string()})
# The types are fixed, or a batch with no object or no error would not fit with the others.
_ANSWERS = {
    "classify": {"classes": _CLASSES},
    "detect": {"objects": pa.list_(pa.struct(_OBJECT))},
    "segment": {"segments": pa.list_(pa.struct({**_LABELLED, "mask": _MASK}))},
    "dense": {"map": pa.struct({"png": pa.string(), "range": _NUMBERS})},
    "embed": {"embedding": _NUMBERS},
    "ocr": {"lines": pa.list_(pa.struct(_LINE))},
}


def _assigned_threads() -> int:
    """A worker sees all of its machine's cores, but Ray has given it only some."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return 0
    context = ray.get_runtime_context()
    if context.get_actor_id() is None and context.get_task_id() is None:
        return 0
    return max(1, int(context.get_assigned_resources().get("CPU", 1)))


class Predictor:
    """Replaces `column`, of files' bytes, paths or arrays, with the columns of the model's results.

    A picture that fails gets an `error` in its own row. `prefix` goes before the new names.
    `options` are those of `inferry.load`, which each worker calls at its first batch.
    """

    def __init__(
        self,
        model: StrPath,
        *,
        column: str = "bytes",
        keep_column: bool = False,
        prefix: str = "",
        **options: Any,
    ) -> None:
        self._name, self._options = model, options
        self._column, self._keep_column, self._prefix = column, keep_column, prefix

    @cached_property
    def model(self) -> Model:
        return load(self._name, **{"threads": _assigned_threads(), **self._options})

    def __call__(self, batch: Any) -> Any:
        """Takes each of Ray's batch formats. It gives an Arrow table, or for NumPy's a dict."""
        if not isinstance(batch, pa.Table | Mapping):
            batch = pa.Table.from_pandas(batch, preserve_index=False)
        names = batch.column_names if isinstance(batch, pa.Table) else list(batch)
        if self._column not in names:
            raise Error(f"the batch has no column {self._column!r}, only {', '.join(names)}")
        kept = [name for name in names if self._keep_column or name != self._column]
        pictures = batch[self._column]
        added = self._answers(pictures.to_pylist() if isinstance(batch, pa.Table) else [*pictures])
        if taken := [name for name in kept if name in added]:
            raise Error(f"the batch has a column {taken[0]!r} already; give the stage a prefix")
        columns = {name: batch[name] for name in kept} | added
        return pa.table(columns) if isinstance(batch, pa.Table) else columns

    def _answers(self, pictures: list[Any]) -> dict[str, Any]:
        if self.model.task is None or self._options.get("raw"):
            raise Error("the stage needs a model with a task, and gives no raw outputs")
        types = {"width": pa.int32(), "height": pa.int32(), **_ANSWERS[self.model.task]}
        rows = [result.to_dict() for result in self.model(pictures)]
        return {
            self._prefix + name: pa.array([row.get(name) for row in rows], kind)
            for name, kind in {**types, "error": _ERROR}.items()
        }
