"""The arrays that the buffer protocol cannot carry: strings, bfloat16, lists and odd layouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inferry import _native
from inferry._error import Error, require
from inferry._native import Tensor


def _encoded(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes):
        return item
    raise Error(f"expected an array of numbers or strings, got {type(item).__name__}")


def tensor_of(data: Any) -> Tensor:
    array = np.asarray(data)
    if array.dtype.kind in "SUOT":
        # NumPy's fixed-width strings would drop trailing zero bytes.
        items = np.asarray(data, dtype=object)
        return _native.tensor_of_strings([_encoded(item) for item in items.flat], items.shape)
    if array.dtype.name == "bfloat16":
        return _native.swap_bfloat16_and_uint16(Tensor(array.view(np.uint16)))
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise Error(f"a tensor cannot hold {array.dtype}", "unsupported")
    return Tensor(np.array(array, dtype=array.dtype.newbyteorder("="), order="C"))


def array_of(tensor: Tensor) -> NDArray[Any]:
    if tensor.device != "cpu":
        raise Error(f"the host cannot read a tensor on {tensor.device}; copy it with to()")
    if tensor.dtype == "bytes":
        return np.array(_native.strings_of_tensor(tensor), dtype=object).reshape(tensor.shape)
    if tensor.dtype == "bfloat16":
        require("bfloat16 in NumPy", "export", "ml_dtypes")
        import ml_dtypes

        return np.asarray(
            array_of(_native.swap_bfloat16_and_uint16(tensor)).view(ml_dtypes.bfloat16)
        )
    return np.asarray(tensor)
