"""The same small networks, each written by an engine's own library."""

import sys

import numpy as np
import onnx
import torch
from helpers import onnx_model
from onnx import TensorProto, helper

from inferry._coexistence import prepare_for
from tools.extras import extra_packages

ENGINES = ["onnxruntime", "openvino", "paddle", "torch", "mindspore"]
WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) / 7

_COMMON = ["bool", "int8", "int16", "int32", "int64", "uint8", "float16", "float32", "float64"]
_UNSIGNED = ["uint16", "uint32", "uint64"]
DTYPES = {
    "onnxruntime": [*_COMMON, *_UNSIGNED, "bfloat16", "bytes"],
    "openvino": [*_COMMON, *_UNSIGNED, "bfloat16"],
    "paddle": [*_COMMON, "bfloat16"],
    "torch": [*_COMMON, *_UNSIGNED, "bfloat16"],
    "mindspore": [*_COMMON, *_UNSIGNED],
}


def add_mindspore_to_the_path():
    helpers = (
        "asttokens==3.0.2",
        "astunparse==1.6.3",
        "dill==0.4.1",
        "psutil==7.2.2",
        "six==1.17.0",
    )
    folder = str(extra_packages("mindspore==2.10.0", *helpers))
    if folder not in sys.path:
        sys.path.append(folder)


def _onnx(kind, dtype, file):
    named = {"bytes": TensorProto.STRING, "bfloat16": TensorProto.BFLOAT16}
    element = named.get(dtype) or helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    inputs = {"a": (element, ["rows", 4]), "b": (element, ["other_rows", 4])}
    if kind == "join":
        model = onnx_model(
            [helper.make_node("Concat", ["a", "b"], ["output_0"], axis=0)],
            inputs,
            {"output_0": (element, ["all_rows", 4])},
        )
    else:
        nodes = [
            helper.make_node("MatMul", ["a", "weights"], ["output_0"]),
            helper.make_node("Add", ["a", "b"], ["output_1"]),
        ]
        model = onnx_model(
            nodes,
            inputs,
            {"output_0": (element, ["rows", 3]), "output_1": (element, ["rows", 4])},
            {"weights": WEIGHTS},
        )
    onnx.save(model, file.with_suffix(".onnx"))
    return file.with_suffix(".onnx")


class TorchNetwork(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.joins = kind == "join"
        self.weights = torch.nn.Parameter(torch.from_numpy(WEIGHTS))

    def forward(self, a, b):
        return (torch.cat([a, b]),) if self.joins else (a @ self.weights, a + b)


def _torch(kind, dtype, file):
    examples = tuple(torch.ones((3, 4), dtype=getattr(torch, dtype)) for _ in "ab")
    rows = {0: torch.export.Dim.DYNAMIC}
    torch.export.save(
        torch.export.export(TorchNetwork(kind), examples, dynamic_shapes=(rows, rows)),
        file.with_suffix(".pt2"),
    )
    return file.with_suffix(".pt2")


def _paddle(kind, dtype, file):
    import paddle

    class Network(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.weights = self.create_parameter(
                [4, 3], default_initializer=paddle.nn.initializer.Assign(WEIGHTS)
            )

        def forward(self, a, b):
            # paddle.concat would refuse uint8, by a typing mistake in its list of dtypes.
            return paddle._C_ops.concat([a, b], 0) if kind == "join" else (a @ self.weights, a + b)

    inputs = [paddle.static.InputSpec([None, 4], dtype, name) for name in "ab"]
    paddle.jit.save(Network(), str(file), inputs)
    return file.with_suffix(".json")


def _mindspore(kind, dtype, file):
    import mindspore

    class Network(mindspore.nn.Cell):
        def __init__(self):
            super().__init__()
            self.joins = kind == "join"
            self.weights = mindspore.Parameter(WEIGHTS, "weights")

        def construct(self, a, b):
            return (
                mindspore.ops.concat((a, b))
                if self.joins
                else (mindspore.ops.matmul(a, self.weights), a + b)
            )

    rows = mindspore.Tensor(
        shape=[None, 4], dtype=getattr(mindspore, "bool_" if dtype == "bool" else dtype)
    )
    mindspore.export(Network(), rows, rows, file_name=str(file), file_format="MINDIR")
    return file.with_suffix(".mindir")


def write_network(engine, kind, folder, dtype="float32"):
    """Of inputs a and b, each [rows, 4]: "join" stacks them, and "math" multiplies and adds."""
    if engine == "mindspore":
        add_mindspore_to_the_path()
    prepare_for(engine)
    write = {"paddle": _paddle, "torch": _torch, "mindspore": _mindspore}.get(engine, _onnx)
    return write(kind, dtype, folder / f"{kind}_{dtype}")
