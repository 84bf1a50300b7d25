"""The mindspore engine: MindIR files."""

import tempfile
import threading
from pathlib import Path
from typing import Any

import mindspore
from mindspore.train.mind_ir_pb2 import ModelProto

from inferry._engine import LoadOptions, ModelSource, check_options, require_cpu, writable
from inferry._error import Error
from inferry._native import Tensor, TensorInfo

# By MindIR's number for each.
_DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    17: "float64",
}
_UNKNOWN_RANK = -2
# MindSpore has one executor for the process, which is not safe to enter twice.
_lock = threading.Lock()


def _info(name: str, tensor: Any) -> TensorInfo:
    if tensor.data_type not in _DTYPES:
        raise Error(
            f"'{name}' has MindIR's type {tensor.data_type}, which no dtype matches", "unsupported"
        )
    return TensorInfo(
        name, _DTYPES[tensor.data_type], None if _UNKNOWN_RANK in tensor.dims else list(tensor.dims)
    )


class _Network:
    def __init__(self, model: bytes) -> None:
        graph = ModelProto.FromString(model).graph
        # A name in the file has that of its graph in front.
        self.inputs = [
            _info(value.name.rpartition(":")[2], value.tensor[0]) for value in graph.input
        ]
        parts = graph.output[0].attr_info.values
        tensors = [tensor for part in parts for tensor in part.tensors] or list(
            graph.output[0].tensor
        )
        is_flat = all(len(part.tensors) == 1 for part in parts)
        self.outputs = [_info(f"output_{i}", tensor) for i, tensor in enumerate(tensors) if is_flat]
        # MindSpore loads only from files, and a graph that has failed must be loaded again.
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name, "model.mindir")
        self._file.write_bytes(model)
        with _lock:
            self._cell = self._load_cell()

    def _load_cell(self) -> Any:
        cell = mindspore.nn.GraphCell(mindspore.load(str(self._file)))
        # Otherwise it compiles, and keeps, a graph for every shape that it sees.
        if any(None in (info.shape or ()) for info in self.inputs):
            cell.set_inputs(*(_placeholder(info) for info in self.inputs))
        return cell

    def run(self, inputs: list[Tensor]) -> list[Any]:
        arguments = [mindspore.Tensor.from_numpy(writable(tensor).numpy()) for tensor in inputs]
        with _lock:
            try:
                return [output.asnumpy() for output in _flattened(self._cell(*arguments))]
            except Exception:
                self._cell = self._load_cell()
                raise


def _placeholder(info: TensorInfo) -> Any:
    dtype = getattr(mindspore, "bool_" if info.dtype == "bool" else str(info.dtype))
    if None in (info.shape or ()):
        return mindspore.Tensor(shape=list(info.shape or ()), dtype=dtype)
    return mindspore.ops.zeros(info.shape, dtype)


def _flattened(produced: Any) -> list[Any]:
    if isinstance(produced, tuple | list):
        return [leaf for part in produced for leaf in _flattened(part)]
    return [produced]


def load(source: ModelSource, options: LoadOptions) -> _Network:
    check_options("mindspore", options)
    require_cpu("mindspore", options)
    return _Network(source.path.read_bytes() if source.path else source.data or b"")
