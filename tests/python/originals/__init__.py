"""Each family's own library: its networks, with seeded weights where real ones cannot be had, and
its answers."""

import ast
import contextlib
import logging
import math
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image


def definitions(file, **more):
    """A file's classes and functions, without its imports, which would need whole frameworks."""
    tree = ast.parse(file.read_text())
    names = {
        "cv2": cv2,
        "np": np,
        "math": math,
        "random": random,
        "Image": Image,
        "partial": partial,
        "logging": logging,
        **more,
    }
    for node in tree.body:
        is_constant = isinstance(node, ast.Assign) and isinstance(node.value, ast.Set | ast.Tuple)
        if isinstance(node, ast.ClassDef | ast.FunctionDef) or is_constant:
            node.decorator_list = []
            source = "from __future__ import annotations\n" + ast.unparse(node)
            with contextlib.suppress(NameError):
                exec(source, names)
    return SimpleNamespace(**names)


def apart(function, *arguments):
    """Runs it in a process of its own, since these libraries patch others as they are imported."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
