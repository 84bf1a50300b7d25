import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
import torch
from helpers import fails
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from inferry import Tensor

DTYPES = [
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
    "float32",
    "float64",
]
shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_numpy_and_dlpack_share_memory_both_ways(dtype, shape):
    array = np.ones(shape, dtype)
    tensor = Tensor(array)
    assert (tensor.shape, tensor.dtype, tensor.device, tensor.nbytes) == (
        shape,
        dtype,
        "cpu",
        array.nbytes,
    )
    for back in (tensor.numpy(), np.asarray(tensor), np.from_dlpack(tensor)):
        np.testing.assert_array_equal(back, array, strict=True)
        assert array.size == 0 or np.shares_memory(back, array)


@pytest.mark.parametrize("dtype", [*DTYPES, "bfloat16"])
def test_torch_shares_memory_both_ways(dtype):
    original = torch.ones((3, 4), dtype=getattr(torch, dtype)).T
    tensor = Tensor(original)
    assert (tensor.dtype, tensor.strides, tensor.address) == (dtype, (1, 4), original.data_ptr())
    back = torch.from_dlpack(tensor)
    assert (back.dtype, back.stride(), back.data_ptr()) == (
        original.dtype,
        (1, 4),
        original.data_ptr(),
    )


def test_bfloat16_through_numpy():
    array = np.array([1.5, -2], ml_dtypes.bfloat16)
    assert Tensor(array).cast("float32").numpy().tolist() == [1.5, -2]
    assert np.shares_memory(Tensor(array).numpy(), array)


def test_byte_strings():
    tensor = Tensor([["a", "é"], [b"\0x\0", ""]])
    assert (tensor.dtype, tensor.shape) == ("bytes", (2, 2))
    assert tensor.permute([1, 0]).numpy().tolist() == [[b"a", b"\0x\0"], ["é".encode(), b""]]
    with fails("invalid_argument", "bytes", "float32"):
        tensor.cast("float32")
    with pytest.raises(BufferError):
        tensor.__dlpack__()


@given(data=st.data(), shape=shapes)
def test_views_equal_numpys(data, shape):
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    axes = data.draw(st.permutations(range(len(shape))))
    array, tensor = array.transpose(axes), Tensor(array).permute(axes)
    index = data.draw(arrays.basic_indices(array.shape, allow_ellipsis=False, allow_newaxis=False))
    for view in (tensor[index], tensor[index].clone(), tensor[index].cast("float64")):
        assert view.shape == np.shape(array[index])
        np.testing.assert_array_equal(view.numpy(), array[index])


@pytest.mark.parametrize("target", [*DTYPES, "bfloat16"])
@pytest.mark.parametrize("source", DTYPES)
def test_casts_equal_numpys_within_range(source, target):
    array = np.random.default_rng(0).uniform(0, 127, 200).astype(source)
    expected = array.astype(ml_dtypes.bfloat16 if target == "bfloat16" else target)
    np.testing.assert_array_equal(Tensor(array).cast(target).numpy(), expected, strict=True)


def test_floats_saturate_to_integers():
    values = Tensor(np.array([np.nan, np.inf, -1e30, -1.9], np.float32))
    assert values.cast("int64").numpy().tolist() == [0, 2**63 - 1, -(2**63), -1]
    assert values.cast("uint8").numpy().tolist() == [0, 255, 0, 0]


def test_reshape_never_copies():
    tensor = Tensor.zeros([2, 6])
    assert tensor.reshape([3, -1]).shape == (3, 4)
    assert tensor.reshape([3, -1]).address == tensor.address
    with fails("invalid_argument", "[2, 6]", "[5, -1]"):
        tensor.reshape([5, -1])
    with fails("invalid_argument", "not contiguous"):
        tensor.permute([1, 0]).reshape([12])


def test_sizes_take_64_bits_and_are_checked():
    assert Tensor(np.broadcast_to(np.float32(0), (1, 30, 4864, 4864))).nbytes == 2_839_019_520
    with fails("limit_exceeded", "overflows"):
        Tensor.empty([2**40, 2**40])
    with fails("out_of_memory"):
        Tensor.empty([2**55])
    with fails("invalid_argument", "negative"):
        Tensor.empty([-1])


def test_borrowed_memory_lives_as_long_as_any_view():
    array = np.arange(5.0)
    alive = weakref.ref(array)
    view = torch.from_dlpack(Tensor(array)[1:])
    del array
    gc.collect()
    assert alive() is not None
    assert view.tolist() == [1, 2, 3, 4]
    del view
    assert alive() is None


def test_read_only_memory_stays_read_only():
    tensor = Tensor(np.frombuffer(b"abcd", np.uint8))
    assert not tensor.numpy().flags.writeable
    assert not np.from_dlpack(tensor[1:]).flags.writeable
    assert tensor.clone().numpy().flags.writeable


def test_arrays_that_cannot_be_shared_are_copied_or_refused():
    assert Tensor(np.array([1, 258], ">i4")).numpy().tolist() == [1, 258]
    assert Tensor(np.ones(3, "u1,f4")["f1"]).numpy().tolist() == [1, 1, 1]
    with fails("unsupported", "complex64"):
        Tensor(np.ones(2, np.complex64))


def test_summary():
    tensor = Tensor(np.array([[1, np.nan], [-2, 7]], np.float16))
    assert (
        repr(tensor)
        == "Tensor(shape=[2, 2], dtype=float16, device=cpu, min=-2, mean=2, max=7, nan=1)"
    )
    assert repr(Tensor.zeros([0], "int8")) == "Tensor(shape=[0], dtype=int8, device=cpu)"
