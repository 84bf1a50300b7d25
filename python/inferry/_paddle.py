"""The paddle engine: Paddle Inference, for .pdmodel files and Paddle 3's inference.json.

Its wheel has no C API and no headers for the C++ one, so it is hosted here.
"""

import json
import queue
import shutil
import tempfile
import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle.base.proto import framework_pb2

from inferry._engine import LoadOptions, ModelSource, check_options, home_of, writable
from inferry._error import Error
from inferry._native import Tensor, TensorInfo, gpu_name, synchronize

# Paddle's number for each dtype in .pdmodel files, and its name in JSON ones.
_DTYPES = {
    "bool": (0, "0.t_bool"),
    "int8": (21, "0.t_i8"),
    "int16": (1, "0.t_i16"),
    "int32": (2, "0.t_i32"),
    "int64": (3, "0.t_i64"),
    "uint8": (20, "0.t_ui8"),
    "float16": (4, "0.t_f16"),
    "bfloat16": (22, "0.t_bf16"),
    "float32": (5, "0.t_f32"),
    "float64": (6, "0.t_f64"),
}
_CACHED_SHAPES = 8
_FIRST_GPU_MEGABYTES = 256


def _info(name: str, code: int | str, shape: list[int]) -> TensorInfo:
    for dtype, codes in _DTYPES.items():
        if code in codes:
            return TensorInfo(name, dtype, shape)
    raise Error(f"'{name}' has Paddle's type {code}, which no dtype matches", "unsupported")


def _described_in_json(program: bytes) -> dict[str, TensorInfo]:
    described = {}
    for operation in json.loads(program)["program"]["regions"][0]["blocks"][0]["ops"]:
        if operation["#"] in ("1.data", "1.feed", "1.fetch"):
            name = next(item["AT"]["D"] for item in operation["A"] if item["N"] == "name")
            element, shape = operation["O"][0]["TT"]["D"][:2]
            described[name] = _info(name, element["#"], shape)
    return described


def _any_size(shape: list[int]) -> list[int]:
    """Paddle takes a .pdmodel's picture size as a hint, and PP-OCR's own models rely on that."""
    return [*shape[:2], -1, -1] if len(shape) == 4 and shape[1] in (1, 3) else list(shape)


def _described_in_protobuf(program: bytes) -> dict[str, TensorInfo]:
    block = framework_pb2.ProgramDesc.FromString(program).blocks[0]
    ends = [
        *(op.outputs[0] for op in block.ops if op.type == "feed"),
        *(op.inputs[0] for op in block.ops if op.type == "fetch"),
    ]
    tensors = {variable.name: variable.type.dense_tensor.tensor for variable in block.vars}
    names = (end.arguments[0] for end in ends)
    return {
        name: _info(name, tensors[name].data_type, _any_size(tensors[name].dims)) for name in names
    }


class _Predictors:
    """One for each call under way. They share the weights."""

    def __init__(self, file: Path, threads: int, device: str, with_onednn: bool) -> None:
        weights = file.with_suffix(".pdiparams")
        config = paddle.inference.Config(str(file), str(weights) if weights.exists() else "")
        config.disable_glog_info()
        self._device = device
        if device == "cpu":
            config.disable_gpu()
        else:
            config.enable_use_gpu(_FIRST_GPU_MEGABYTES, int(device.partition(":")[2]))
        config.set_cpu_math_library_num_threads(threads)
        if with_onednn:
            config.enable_onednn()
            config.set_onednn_cache_capacity(_CACHED_SHAPES)
        else:
            config.disable_onednn()
        self.first = paddle.inference.create_predictor(config)
        self._cloning = threading.Lock()
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._idle.put(self.first)

    def _take(self) -> Any:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            with self._cloning:
                return self.first.clone()

    def run(self, inputs: list[Tensor]) -> list[Tensor]:
        arguments = [paddle.from_dlpack(writable(tensor.to(self._device))) for tensor in inputs]
        predictor = self._take()
        try:
            if self._device != "cpu":
                return self._run_on_gpu(predictor, arguments, home_of(inputs))
            # The predictor may write its next outputs over these.
            return [Tensor(output).clone() for output in predictor.run(arguments)]
        finally:
            self._idle.put(predictor)

    def _run_on_gpu(self, predictor: Any, arguments: list[Any], home: str) -> list[Tensor]:
        """A predictor does not say which stream it uses, so the host waits at each hand-over."""
        synchronize(self._device)
        produced = predictor.run(arguments)
        paddle.device.synchronize(self._device.replace("cuda", "gpu"))
        shared = [Tensor(output) for output in produced]
        copies = [output.clone() if output.device == home else output.to(home) for output in shared]
        synchronize(self._device)
        return copies


class _Network:
    def __init__(self, file: Path, options: LoadOptions) -> None:
        # Reading the file first also keeps a damaged one from Paddle, which might abort on it.
        describe = _described_in_json if file.suffix.lower() == ".json" else _described_in_protobuf
        described = describe(file.read_bytes())
        self._load = partial(_Predictors, file, options.threads // options.streams, options.device)
        self.on_device = options.device != "cpu"
        self._predictors = self._load(
            with_onednn=options.options.get("onednn") != "0" and not self.on_device
        )
        self._reloading = threading.Lock()
        self.inputs = [described[name] for name in self._predictors.first.get_input_names()]
        self.outputs = [described[name] for name in self._predictors.first.get_output_names()]

    def run(self, inputs: list[Tensor]) -> list[Tensor]:
        predictors = self._predictors
        try:
            return predictors.run(inputs)
        except NotImplementedError as error:
            # Paddle 3.3's oneDNN path cannot run a resize, and says so only at the first run.
            if "onednn_instruction" not in str(error):
                raise
        with self._reloading:
            if self._predictors is predictors:
                self._predictors = self._load(with_onednn=False)
        return self._predictors.run(inputs)


def load(source: ModelSource, options: LoadOptions) -> _Network:
    check_options("paddle", options, ["onednn"])
    if options.device != "cpu":
        if not paddle.is_compiled_with_cuda():
            raise Error(
                f"paddle cannot use {options.device}: it is built without CUDA; install "
                "paddlepaddle-gpu in place of paddlepaddle",
                "engine_unavailable",
            )
        gpu_name(options.device)
    if source.path:
        return _Network(source.path, options)
    # Paddle reads only its older format from memory.
    folder = tempfile.mkdtemp()
    try:
        file = Path(folder, f"model.{source.format}")
        file.write_bytes(source.data or b"")
        if source.weights:
            file.with_suffix(".pdiparams").write_bytes(source.weights)
        network = _Network(file, options)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(network, shutil.rmtree, folder, ignore_errors=True)
    return network
