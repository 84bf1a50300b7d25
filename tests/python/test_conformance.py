"""What every engine must do alike. All of them run in this one process."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_within, fails
from networks import DTYPES, ENGINES, WEIGHTS, write_network

import inferry


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def file(engine, tmp_path_factory):
    return write_network(engine, "math", tmp_path_factory.mktemp(engine))


@pytest.fixture(scope="module")
def session(engine, file):
    return inferry.Session(file, engine=engine)


def rows(count, seed=0):
    return np.random.default_rng(seed).random((count, 4), dtype=np.float32)


def assert_right(outputs, a, b):
    product, total = outputs.values()
    assert_within(product, a @ WEIGHTS, 1e-5)
    assert_within(total, a + b)


def assert_usable(session):
    assert_right(session.run({"a": rows(2), "b": rows(2, 1)}), rows(2), rows(2, 1))


def test_descriptions(engine, session):
    assert session.engine == engine
    assert engine in inferry.engines()
    assert [(info.name, info.dtype, info.shape[1]) for info in session.inputs] == [
        ("a", "float32", 4),
        ("b", "float32", 4),
    ]
    assert [(info.dtype, info.shape[1]) for info in session.outputs] == [
        ("float32", 3),
        ("float32", 4),
    ]
    assert not any(isinstance(info.shape[0], int) for info in session.inputs + session.outputs)
    if engine in ("onnxruntime", "openvino"):
        assert [info.shape[0] for info in session.inputs] == ["rows", "other_rows"]


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name in ENGINES for dtype in DTYPES[name]]
)
def test_every_dtype(name, dtype, tmp_path):
    session = inferry.Session(write_network(name, "join", tmp_path, dtype), engine=name)
    numbers = np.arange(20).reshape(5, 4)
    values = (
        inferry.Tensor([[b"\0" * n + b"x" for n in row] for row in numbers])
        if dtype == "bytes"
        else inferry.Tensor(numbers).cast(dtype)
    )
    (joined,) = session.run({"a": values[:2], "b": values[2:]}).values()
    assert joined.dtype == dtype
    np.testing.assert_array_equal(joined.numpy(), values.numpy())


@pytest.mark.parametrize("count", [1, 7, 0, 300])
def test_dynamic_and_empty_shapes(session, count):
    a, b = rows(count), rows(count, 1)
    assert_right(session.run({"b": b, "a": a}), a, b)


def test_strided_and_read_only_inputs_are_left_as_they_were(session):
    a, b = rows(10)[::-2], rows(5, 1)
    b.flags.writeable = False
    assert_right(session.run({"a": a, "b": b}), rows(10)[::-2], rows(5, 1))
    assert_within(a, rows(10)[::-2])
    assert_within(b, rows(5, 1))


def test_a_narrower_float_is_widened(session):
    a = rows(3).astype(np.float16)
    assert_right(session.run({"a": a, "b": rows(3)}), a.astype(np.float32), rows(3))


def test_outputs_outlive_later_calls_and_the_session(engine, file):
    session = inferry.Session(file, engine=engine)
    held = [session.run({"a": rows(5, seed), "b": rows(5)}) for seed in range(6)]
    del session
    for seed, outputs in enumerate(held):
        assert_right(outputs, rows(5, seed), rows(5))


@pytest.mark.parametrize("streams", [1, 2])
def test_threads_each_get_their_own_answer(engine, file, streams):
    session = inferry.Session(file, engine=engine, threads=2, streams=streams)

    def call(seed):
        a, b = rows(1 + seed % 5, seed), rows(1 + seed % 5, seed + 1)
        assert_right(session.run({"a": a, "b": b}), a, b)
        return seed

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(200))) == list(range(200))


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((5, 3), np.float32),
        lambda: np.zeros((9, 3), np.float32),
        lambda: np.zeros(40, np.float32),
        lambda: np.zeros((3, 5), np.float32).T,
        lambda: np.zeros((5, 3), np.float64),
    ],
    ids=["exact", "more rows", "flat", "strided", "wider"],
)
def test_a_callers_buffer_gets_the_output(session, make):
    buffer, name = make(), session.outputs[0].name
    output = session.run({"a": rows(5), "b": rows(5)}, {name: buffer})[name]
    assert output.address == buffer.ctypes.data
    assert_within(output, rows(5) @ WEIGHTS, 1e-5)
    assert_usable(session)
    assert_within(output, rows(5) @ WEIGHTS, 1e-5)


def test_an_input_may_also_be_the_buffer(session):
    a, b = rows(50), rows(50, 1)
    assert_right(session.run({"a": a, "b": b}, {session.outputs[1].name: a}), rows(50), b)


def test_models_load_from_memory(engine, file):
    weights = file.with_suffix(".pdiparams").read_bytes() if engine == "paddle" else None
    assert_usable(
        inferry.Session(file.read_bytes(), engine=engine, format=file.suffix[1:], weights=weights)
    )


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": rows(2), "c": rows(2)}, "unknown input 'c'"),
        ({"a": rows(2)}, "input 'b' is missing: expected float32 ["),
        ({"a": rows(2)[0], "b": rows(2)}, ", 4], got [4]"),
        ({"a": rows(2)[:, :3], "b": rows(2)}, ", 4], got [2, 3]"),
        (
            {"a": rows(2).astype(np.float64), "b": rows(2)},
            "input 'a': expected float32, got float64",
        ),
        ({"a": rows(2), "b": np.ones((2, 4), np.uint8)}, "input 'b': expected float32, got uint8"),
        ({"a": rows(2), "b": None}, "input 'b': expected an array"),
        ([rows(2), rows(2)], "expected a dict"),
    ],
)
def test_bad_inputs_get_the_same_error(session, inputs, message):
    with fails("invalid_argument", message):
        session.run(inputs)
    assert_usable(session)


def test_bad_buffers_get_the_same_error(session):
    inputs, name = {"a": rows(5), "b": rows(5)}, session.outputs[0].name
    for buffer, message in (
        (np.zeros((4, 3), np.float32), "needs a buffer of 15 elements, got 12"),
        (np.zeros((5, 3), np.float16), "expected float16, got float32"),
        (np.broadcast_to(np.float32(0), (5, 3)), "read-only"),
    ):
        with fails("invalid_argument", name, message):
            session.run(inputs, {name: buffer})
    with fails("invalid_argument", "unknown output 'nope'"):
        session.run(inputs, {"nope": rows(5)})
    assert_usable(session)


def test_a_failure_inside_the_engine_leaves_it_usable(engine, session):
    with fails("engine_failure", f"engine {engine} failed"):
        session.run({"a": rows(2), "b": rows(3)})
    assert_usable(session)


def test_a_damaged_model_gets_the_same_error(engine, file, tmp_path):
    damaged = tmp_path / file.name
    contents = file.read_bytes()
    for remains in (b"", contents[: len(contents) // 2], b"not a model at all"):
        damaged.write_bytes(remains)
        with fails("invalid_model", damaged):
            inferry.Session(damaged, engine=engine)
    with fails("not_found", "gone"):
        inferry.Session(tmp_path / f"gone{file.suffix}", engine=engine)


def test_an_unknown_option_or_a_missing_device_is_refused(engine, file):
    with pytest.raises(inferry.Error, match="no_such_option"):
        inferry.Session(file, engine=engine, options={"no_such_option": 1})
    with fails("engine_unavailable", "cuda:7"):
        inferry.Session(file, engine=engine, device="cuda:7")
