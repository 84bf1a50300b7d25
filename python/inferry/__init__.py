"""Runs trained vision models, with exactly the preprocessing that they were trained with."""

import importlib
from typing import TYPE_CHECKING

from inferry import _setup, steps
from inferry._engine import Converter, Engine, LoadOptions, ModelSource, Network
from inferry._error import Error
from inferry._hub import pull
from inferry._model import Model, load
from inferry._native import (
    Batch,
    ClassScore,
    Limits,
    Mapping,
    Mask,
    MemoryStats,
    Object,
    Picture,
    Result,
    Segment,
    Tensor,
    TensorInfo,
    TextLine,
    Via,
    __version__,
    decode,
    engines,
    gpu_name,
    gpus,
    memory_stats,
    register_converter,
    register_engine,
    release_idle_memory,
    stream_of,
    synchronize,
)
from inferry._preprocess import Preprocess
from inferry._session import Session

if TYPE_CHECKING:
    from inferry._draw import Drawing
    from inferry._eval import evaluate
    from inferry._eval_types import Evaluation
    from inferry._tune import tune
    from inferry._tune_types import Tuning
else:
    # Few programs use these, and they would add a third to the time of every import.
    _LAZY = {
        "Drawing": "_draw",
        "Evaluation": "_eval_types",
        "Tuning": "_tune_types",
        "evaluate": "_eval",
        "tune": "_tune",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'inferry' has no attribute {name!r}")
        return getattr(importlib.import_module(f"inferry.{_LAZY[name]}"), name)


__all__ = [
    "Batch",
    "ClassScore",
    "Converter",
    "Drawing",
    "Engine",
    "Error",
    "Evaluation",
    "Limits",
    "LoadOptions",
    "Mapping",
    "Mask",
    "MemoryStats",
    "Model",
    "ModelSource",
    "Network",
    "Object",
    "Picture",
    "Preprocess",
    "Result",
    "Segment",
    "Session",
    "Tensor",
    "TensorInfo",
    "TextLine",
    "Tuning",
    "Via",
    "__version__",
    "decode",
    "engines",
    "evaluate",
    "gpu_name",
    "gpus",
    "load",
    "memory_stats",
    "pull",
    "register_converter",
    "register_engine",
    "release_idle_memory",
    "steps",
    "stream_of",
    "synchronize",
    "tune",
]

_setup.connect_engines()
