"""ONNX models give the CPU's answers through the CUDA and TensorRT providers."""

import numpy as np
import pytest
from basics import fails, noise

import inferry
from inferry import Tensor

onnx = pytest.importorskip("onnx")
helpers = pytest.importorskip("helpers")
FLOAT = onnx.TensorProto.FLOAT


@pytest.fixture(params=["onnxruntime", "tensorrt"])
def engine(request, tmp_path, monkeypatch):
    monkeypatch.setenv("INFERRY_CACHE", str(tmp_path / "cache"))
    try:
        inferry.load(
            helpers.color_classifier(tmp_path / "probe"), engine=request.param, device="cuda"
        )
    except inferry.Error as error:
        if error.code != "engine_unavailable":
            raise
        pytest.skip(str(error))
    return request.param


def test_labels(engine, tmp_path):
    model = inferry.load(
        helpers.color_classifier(tmp_path), engine=engine, device="cuda", batch_size=4, threads=3
    )
    pictures = [helpers.RED, Tensor(helpers.GREEN).to("cuda"), b"bad", helpers.BLUE] * 5
    for results in (model(pictures), model.stream(pictures)):
        labels = [
            result.error.code if result.error else result.classes[0].label for result in results
        ]
        assert labels == ["red", "green", "invalid_picture", "blue"] * 5


def test_a_session_answers_where_it_was_asked(engine, tmp_path):
    session = inferry.load(
        helpers.color_classifier(tmp_path), engine=engine, device="cuda", batch_size=2
    ).session
    ones = np.ones((2, 3, 8, 8), np.float32)
    assert np.allclose(session.run({"x": ones})["y"], 10)
    there = session.run({"x": Tensor(ones).to("cuda")})["y"]
    assert there.device == "cuda:0"
    assert np.allclose(there.to("cpu"), 10)
    for device in ("cpu", "cuda"):
        for given in ("cpu", "cuda"):
            buffer = Tensor.zeros([2, 3], device=device)
            output = session.run({"x": Tensor(ones).to(given)}, {"y": buffer})["y"]
            assert output.address == buffer.address
            assert np.allclose(buffer.to("cpu"), 10)
    with fails("unsupported", "cannot cast float16"):
        session.run({"x": Tensor(ones).cast("float16").to("cuda")})


def test_an_output_whose_batch_dimension_is_misnamed(engine, tmp_path):
    nodes = [onnx.helper.make_node("Concat", ["x", "x"], ["y"], axis=0)]
    network = helpers.onnx_model(nodes, {"x": (FLOAT, ["n", 2])}, {"y": (FLOAT, ["n", 2])})
    onnx.save(network, tmp_path / "model.onnx")
    shapes = {f"trt_profile_{bound}_shapes": "x:3x2" for bound in ("min", "opt", "max")}
    session = inferry.Session(
        tmp_path, engine=engine, device="cuda", options=shapes if engine == "tensorrt" else None
    )
    for seed in range(2):
        x = noise(3, 2, 1, seed)[..., 0].astype(np.float32)
        assert np.array_equal(session.run({"x": x})["y"], np.vstack([x, x]))
