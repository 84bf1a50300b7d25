"""Lets engines that bundle different builds of one library share a process."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path


def _load_bundled(package: str, library: str, mode: int) -> None:
    spec = importlib.util.find_spec(package)
    if spec and spec.origin and (file := Path(spec.origin).parent / library).exists():
        ctypes.CDLL(str(file), mode)


def _loads(library: str, mode: int) -> bool:
    try:
        ctypes.CDLL(library, mode)
    except OSError:
        return False
    return True


def prepare_for(engine: str) -> None:
    """Has an effect only before the engine's package is imported."""
    if engine in sys.modules:
        return
    if engine == "mindspore" and _loads("libdnnl.so.3", os.RTLD_NOLOAD):
        # MindSpore cannot start on Paddle's oneDNN, which has the same name. What is loaded
        # already has bound its symbols, so this serves only what loads later.
        _load_bundled("mindspore", "lib/libdnnl.so.3", os.RTLD_GLOBAL)
    if engine == "paddle" and _loads("libiomp5.so", os.RTLD_LOCAL):
        # This Python has an MKL of its own, as conda's do. Paddle now shares its OpenMP, since two
        # would deadlock, but Paddle's MKL must not call into it, which would end the process.
        _load_bundled("paddle", "libs/libmklml_intel.so", os.RTLD_DEEPBIND)
