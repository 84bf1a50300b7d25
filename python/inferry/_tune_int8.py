"""Quantises a model's ONNX networks with ONNX Runtime's tools."""

import copy
import itertools
import logging
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import onnx

from inferry._error import Error
from inferry._tune_bias import correct_biases, input_means
from inferry._tune_folder import ModelCopy
from inferry._tune_recorder import Feed, record_feeds

# It is read as ONNX Runtime is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime
from onnxruntime import quantization

# The first with a scale for each channel.
_LEAST_OPSET, _LEAST_IR_VERSION = 13, 7
_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")


class _Recipe(NamedTuple):
    operators: tuple[str, ...]
    float_outputs: tuple[str, ...]


# OpenVINO joins what follows a layer to it, and needs only its inputs quantised. ONNX Runtime runs
# a convolution in int8 only if its output is quantised too.
_RECIPES = {
    "openvino": _Recipe(_WEIGHTED, _WEIGHTED),
    "onnxruntime": _Recipe(
        ("Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool"), ("Gemm", "MatMul")
    ),
}


class Section(NamedTuple):
    """Some layers in a row, which stay in float together."""

    network: Path
    nodes: tuple[str, ...]
    layers: tuple[str, ...]
    """The nodes that have weights."""


@contextmanager
def _using_the_tools() -> Iterator[None]:
    """They log to the root logger, and raise what they please for a graph that they cannot take."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    except (Error, OSError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise Error(f"the quantiser failed: {type(error).__name__}: {cause}") from error
    finally:
        logging.disable(before)


def _tidied(file: Path) -> onnx.ModelProto:
    """With constant weights, a recent opset and a name for each node, as the quantiser needs."""
    model = onnx.load(file)
    weights = {tensor.name for tensor in model.graph.initializer}
    for overridable in [each for each in model.graph.input if each.name in weights]:
        model.graph.input.remove(overridable)
    model.ir_version = max(model.ir_version, _LEAST_IR_VERSION)
    if any(each.domain == "" and each.version < _LEAST_OPSET for each in model.opset_import):
        model = onnx.version_converter.convert_version(model, _LEAST_OPSET)
    return model


def _name_nodes(graph: onnx.GraphProto) -> None:
    taken = set()
    for number, node in enumerate(graph.node):
        if not node.name or node.name in taken:
            node.name = f"{node.name or node.op_type}#{number}"
        taken.add(node.name)


class _Network:
    def __init__(self, file: Path, feeds: list[Feed], scratch: Path) -> None:
        tidy, prepared = scratch / "tidy.onnx", scratch / "prepared.onnx"
        onnx.save(_tidied(file), tidy)
        quantization.quant_pre_process(tidy, prepared, skip_symbolic_shape=True)
        self._model = onnx.load(prepared)
        _name_nodes(self._model.graph)
        # With so few channels it gains little from int8, and every later layer inherits its error.
        self._stem = next((n.name for n in self._model.graph.node if n.op_type == "Conv"), "")
        # A text model may keep its dictionary there.
        metadata = onnx.load(file, load_external_data=False).metadata_props
        onnx.helper.set_model_props(self._model, {each.key: each.value for each in metadata})

        self._means = input_means(self._model, feeds)
        calibrator = quantization.create_calibrator(
            prepared,
            sorted({name for recipe in _RECIPES.values() for name in recipe.operators}),
            scratch / "calibrating.onnx",
        )
        remaining = iter(feeds)
        calibrator.collect_data(SimpleNamespace(get_next=lambda: next(remaining, None)))
        self._ranges = calibrator.compute_data()

    def layers(self) -> list[list[str]]:
        """Each layer's name, and then those of the nodes up to the next layer."""
        weights = {tensor.name for tensor in self._model.graph.initializer}
        layers: list[list[str]] = []
        for node in self._model.graph.node:
            if node.op_type in _WEIGHTED and node.input[1] in weights and node.name != self._stem:
                layers.append([])
            if layers:
                layers[-1].append(node.name)
        return layers

    def _glue_in_float(self) -> list[str]:
        """Only between convolutions does more than a layer gain from int8. Elsewhere a sum may be a
        box's corner or a transformer's running total, which 8 bits would ruin."""
        quantised: set[str] = set()
        in_float = []
        for node in self._model.graph.node:
            sources = node.input if node.op_type == "Add" else node.input[:1]
            is_glue = node.op_type in _RECIPES["onnxruntime"].operators and quantised >= {*sources}
            if node.op_type == "Conv" or (is_glue and node.op_type not in _WEIGHTED):
                quantised.update(node.output)
            elif node.op_type not in _WEIGHTED:
                in_float.append(node.name)
        return in_float

    def write(self, file: Path, recipe: _Recipe, in_float: list[str]) -> None:
        quantiser = quantization.QDQQuantizer(
            copy.deepcopy(self._model),
            per_channel=True,
            # Without VNNI, x86 adds pairs of products in 16 bits, which only 7-bit weights cannot
            # overflow. The folder may go to any machine, so it always has those.
            reduce_range=True,
            weight_qType=quantization.QuantType.QInt8,
            activation_qType=quantization.QuantType.QUInt8,
            tensors_range=copy.deepcopy(self._ranges),
            nodes_to_quantize=[],
            nodes_to_exclude=[self._stem, *in_float, *self._glue_in_float()],
            op_types_to_quantize=list(recipe.operators),
            extra_options={
                "OpTypesToExcludeOutputQuantization": list(recipe.float_outputs),
                "MatMulConstBOnly": True,
            },
        )
        quantiser.quantize_model()
        correct_biases(quantiser.model.graph(), self._model.graph, self._means)
        quantiser.model.save_model_to_file(file)
        file.with_name(f"{file.name}.data").unlink(missing_ok=True)


class Quantiser:
    """Calibrates once, and then writes copies with any layers in float."""

    def __init__(self, source: ModelCopy, pictures: list[Path], scratch: Path) -> None:
        onnxruntime.disable_telemetry_events()
        self._source = source
        scratch.mkdir()
        with _using_the_tools():
            self._networks = {
                path: _Network(source.folder / path, feeds, scratch)
                for path, feeds in record_feeds(source.folder, pictures).items()
                if feeds
            }

    def sections(self, count: int) -> list[Section]:
        """About `count`. The first and last layers are often the touchiest, and are alone."""
        sections = []
        for path, network in self._networks.items():
            layers = network.layers()
            middle = layers[1:-1]
            size = max(1, -(-len(middle) * len(self._networks) // max(count - 2, 1)))
            groups = [layers[:1], *itertools.batched(middle, size), layers[1:][-1:]]
            sections += [
                Section(path, tuple(itertools.chain(*group)), tuple(each[0] for each in group))
                for group in groups
                if group
            ]
        return sections

    def write(self, folder: Path, engine: str, in_float: Collection[Section] = ()) -> None:
        self._source.copy_to(folder)
        with _using_the_tools():
            for path, network in self._networks.items():
                nodes = [node for each in in_float if each.network == path for node in each.nodes]
                if any(layer[0] not in nodes for layer in network.layers()):
                    network.write(folder / path, _RECIPES[engine], nodes)
