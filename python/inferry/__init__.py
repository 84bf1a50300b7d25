"""Runs trained vision models, with exactly the preprocessing that they were trained with."""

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
    memory_stats,
    register_converter,
    register_engine,
    release_idle_memory,
)
from inferry._preprocess import Preprocess
from inferry._session import Session

__all__ = [
    "Batch",
    "ClassScore",
    "Converter",
    "Engine",
    "Error",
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
    "Via",
    "__version__",
    "decode",
    "engines",
    "load",
    "memory_stats",
    "pull",
    "register_converter",
    "register_engine",
    "release_idle_memory",
    "steps",
]

_setup.connect_engines()
