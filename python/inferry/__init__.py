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
    MemoryStats,
    Picture,
    Result,
    Tensor,
    TensorInfo,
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
    "MemoryStats",
    "Model",
    "ModelSource",
    "Network",
    "Picture",
    "Preprocess",
    "Result",
    "Session",
    "Tensor",
    "TensorInfo",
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
