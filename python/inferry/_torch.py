"""The torch engine: an exported program, TorchScript or a live module."""

import contextlib
import inspect
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree

from inferry._engine import LoadOptions, ModelSource, check_options, home_of, writable
from inferry._error import Error
from inferry._native import Tensor, TensorInfo

_DTYPES = {
    getattr(torch, name): name
    for name in [
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    ]
}


class _Network:
    def __init__(
        self,
        call: Callable[..., Any],
        inputs: list[TensorInfo],
        outputs: list[TensorInfo],
        options: LoadOptions,
    ) -> None:
        self.inputs = inputs
        self.outputs = outputs
        self.on_device = options.device != "cpu"
        self._call = call
        self._is_half = options.options.get("precision") == "float16"
        self._device = torch.device(options.device)
        self._threads = options.threads // options.streams

    def run(self, inputs: list[Tensor]) -> Sequence[Tensor] | Mapping[str, Tensor]:
        threads_before = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            with contextlib.ExitStack() as settings:
                settings.enter_context(torch.no_grad())
                if self.on_device:
                    # torch shares a tensor only while its GPU is the current one.
                    settings.enter_context(torch.cuda.device(self._device))
                if self._is_half:
                    settings.enter_context(torch.autocast(self._device.type, torch.float16))
                return self._run(inputs)
        except torch.OutOfMemoryError as error:
            raise Error(str(error), "out_of_memory") from None
        finally:
            torch.set_num_threads(threads_before)

    def _run(self, inputs: list[Tensor]) -> Sequence[Tensor] | Mapping[str, Tensor]:
        arguments = [torch.from_dlpack(writable(tensor)).to(self._device) for tensor in inputs]
        produced = self._call(*arguments)
        home = home_of(inputs)
        if (
            isinstance(produced, Mapping)
            and not self.outputs
            and all(isinstance(value, torch.Tensor) for value in produced.values())
        ):
            return {name: Tensor(value.detach().to(home)) for name, value in produced.items()}
        return [
            Tensor(value.detach().to(home))
            for value in _pytree.tree_leaves(produced)
            if isinstance(value, torch.Tensor)
        ]


def _describe(name: str, example: Any) -> TensorInfo:
    if not isinstance(example, torch.Tensor) or example.dtype not in _DTYPES:
        raise Error(f"'{name}' is not a tensor of a dtype that Inferry has", "unsupported")
    shape = [size if isinstance(size, int) else str(size) for size in example.shape]
    return TensorInfo(name, _DTYPES[example.dtype], shape)


def _load_program(program: torch.export.ExportedProgram, options: LoadOptions) -> _Network:
    if options.device != "cpu":
        from torch.export.passes import move_to_device_pass

        program = move_to_device_pass(program, options.device)
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
    signature = program.graph_signature
    inputs = [_describe(str(name), examples.get(name)) for name in signature.user_inputs]
    outputs = [
        _describe(f"output_{i}", examples.get(name))
        for i, name in enumerate(signature.user_outputs)
    ]
    module = program.module()

    def call(*flat: torch.Tensor) -> Any:
        positional, named = _pytree.tree_unflatten(flat, program.call_spec.in_spec)
        return module(*positional, **named)

    return _Network(call, inputs, outputs, options)


def _needed_arguments(module: torch.nn.Module) -> list[str]:
    """The parameters of `forward` that have no default, or else the first."""
    if isinstance(module, torch.jit.ScriptModule):
        found = [
            (item.name, item.has_default_value()) for item in module.forward.schema.arguments[1:]
        ]
    else:
        parameters = inspect.signature(module.forward).parameters.values()
        found = [
            (item.name, item.default is not item.empty)
            for item in parameters
            if item.kind is not item.VAR_KEYWORD
        ]
    return [name for name, has_default in found if not has_default] or [
        name for name, _ in found[:1]
    ]


def _load_module(module: torch.nn.Module, options: LoadOptions) -> _Network:
    # A module left in training mode would drop values and mix the pictures of a batch.
    module = module.eval().to(options.device)
    if "inputs" not in options.options:
        return _Network(
            module, [TensorInfo(name) for name in _needed_arguments(module)], [], options
        )
    names = [name.strip() for name in options.options["inputs"].split(",")]

    def call(*values: torch.Tensor) -> Any:
        return module(**dict(zip(names, values, strict=True)))

    return _Network(call, [TensorInfo(name) for name in names], [], options)


def load(source: ModelSource, options: LoadOptions) -> _Network:
    check_options("torch", options, ["inputs", "precision"])
    if (precision := options.options.get("precision", "float32")) not in ("float32", "float16"):
        raise Error(f"unknown precision '{precision}' (valid: float32, float16)")
    if options.device != "cpu" and not torch.cuda.is_available():
        lacking = (
            "finds no GPU or driver" if torch.backends.cuda.is_built() else "is built without CUDA"
        )
        raise Error(f"torch cannot use {options.device}: it {lacking}", "engine_unavailable")
    model = source.object
    if source.format != "object":
        file = source.path or io.BytesIO(source.data or b"")
        model = (
            torch.export.load(file)
            if source.format == "pt2"
            else torch.jit.load(file, map_location=options.device)
        )
    if isinstance(model, torch.export.ExportedProgram):
        return _load_program(model, options)
    if isinstance(model, torch.nn.Module):
        return _load_module(model, options)
    raise Error(
        f"expected a path, bytes, a torch module or an exported program, got {type(model).__name__}"
    )
