"""Rounding a convolution's weights shifts the mean of its outputs. This moves its bias back."""

import copy
from collections import Counter
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from inferry._session import Session
from inferry._tune_recorder import Feed

type Means = dict[str, NDArray[Any]]


def input_means(model: onnx.ModelProto, feeds: list[Feed]) -> Means:
    """The mean of each channel that goes into each convolution, by the node's name."""
    probe = copy.deepcopy(model)
    names = {}
    for node in model.graph.node:
        if node.op_type == "Conv":
            name = names[node.name] = f"{node.name}#input_mean"
            probe.graph.node.append(helper.make_node("GlobalAveragePool", node.input[:1], [name]))
            probe.graph.output.append(helper.make_empty_tensor_value_info(name))
    means: dict[str, Any] = dict.fromkeys(names, 0.0)
    session = Session(probe.SerializeToString(), engine="onnxruntime")
    for feed in feeds if names else []:
        outputs = session.run(feed)
        for node_name, name in names.items():
            means[node_name] += outputs[name].numpy().mean(0).ravel() / len(feeds)
    return means


def correct_biases(quantised: onnx.GraphProto, original: onnx.GraphProto, means: Means) -> None:
    tensors = {tensor.name: tensor for tensor in quantised.initializer}
    uses = Counter(name for node in quantised.node for name in node.input)
    stored = {
        node.output[0]: (tensors[node.input[0]], numpy_helper.to_array(tensors[node.input[1]]))
        for node in quantised.node
        if node.op_type == "DequantizeLinear" and node.input[0] in tensors
    }
    floats = {tensor.name: tensor for tensor in original.initializer}
    originals = {node.name: node for node in original.node}
    for node in quantised.node:
        is_quantised = len(node.input) == 3 and stored.keys() >= {*node.input[1:]}
        if node.op_type != "Conv" or not is_quantised or uses[node.input[2]] > 1:
            continue
        (weights, weight_scale), (bias, bias_scale) = (stored[name] for name in node.input[1:])
        exact = numpy_helper.to_array(floats[originals[node.name].input[1]])
        shape = (*exact.shape[:2], -1)
        rounded = numpy_helper.to_array(weights).reshape(shape) * weight_scale.reshape(-1, 1, 1)
        errors = (exact.reshape(shape) - rounded).sum(2)
        by_group = means[node.name].reshape(-1, exact.shape[1])
        shift = (errors * by_group.repeat(len(exact) // len(by_group), 0)).sum(1)
        moved = numpy_helper.to_array(bias) + np.rint(shift.astype(np.float64) / bias_scale)
        limits = np.iinfo(np.int32)
        values = np.nan_to_num(moved).clip(limits.min, limits.max).astype(np.int32)
        bias.CopyFrom(numpy_helper.from_array(values, bias.name))
