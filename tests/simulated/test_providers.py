"""What ONNX Runtime's providers are asked for, and the cache of TensorRT's engines."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import RED, color_classifier, fails, noise, onnx_model
from onnx import TensorProto, helper

import inferry
from inferry import Preprocess, steps

BOUNDS = [f"trt_profile_{bound}_shapes" for bound in ("min", "opt", "max")]


def tensorrt(folder, batch_size=1, **options):
    return inferry.load(
        folder, engine="tensorrt", device="cuda", batch_size=batch_size, options=options
    )


def any_size(folder, chain):
    """A classifier of pictures of any height and width."""
    color_classifier(folder, config=f"preprocess: {chain}")
    network = onnx.load(folder / "model.onnx")
    network.graph.input[0].type.tensor_type.shape.dim[3].dim_param = "width"
    onnx.save(network, folder / "model.onnx")
    return folder


def test_every_option_is_a_field_in_onnx_runtimes_headers(simulator, tmp_path):
    tensorrt(color_classifier(tmp_path))
    providers = simulator.providers()
    assert list(providers) == ["tensorrt", "cuda", "engine"]
    for name in ("tensorrt", "cuda"):
        (header,) = Path(sys.prefix, "include/onnxruntime").rglob(f"{name}_provider_options.h")
        assert set(providers[name]) <= set(re.findall(r"(\w+)(?:\{| = )", header.read_text()))
        assert providers[name]["user_compute_stream"] == str(inferry.stream_of("cuda"))
        assert providers[name]["device_id"] == "0"


def test_precision_is_float32_unless_asked_for(simulator, tmp_path):
    def cuda(**options):
        inferry.load(
            color_classifier(tmp_path), engine="onnxruntime", device="cuda", options=options
        )
        return simulator.providers()["cuda"]

    assert cuda()["use_tf32"] == "0"
    assert cuda(precision="tf32")["use_tf32"] == "1"
    assert cuda(cuda_gpu_mem_limit=9)["gpu_mem_limit"] == "9"
    for precision, flag in (("float32", "0"), ("float16", "1")):
        tensorrt(tmp_path, precision=precision)
        assert simulator.providers()["tensorrt"]["trt_fp16_enable"] == flag
    with fails("invalid_argument", "no precision 'float16'"):
        cuda(precision="float16")
    for key in ("cuda_user_compute_stream", "trt_engine_cache_path", "no_such_option"):
        with fails("invalid_argument", key):
            tensorrt(tmp_path, **{key: 1})


def test_tensorrt_runs_only_when_asked_for_and_only_on_a_gpu(simulator, tmp_path):
    assert "tensorrt" in inferry.engines()
    assert inferry.load(color_classifier(tmp_path), device="cuda").session.engine == "onnxruntime"
    with fails("invalid_argument", "needs the device cuda"):
        inferry.load(tmp_path, engine="tensorrt")
    with fails("unsupported", "can compile no part"):
        inferry.Session(
            (tmp_path / "model.onnx").rename(tmp_path / "unsupported.onnx"),
            engine="tensorrt",
            device="cuda",
            options=dict.fromkeys(BOUNDS, "x:1x3x8x8"),
        )


@pytest.mark.parametrize(
    ("chain", "sizes"),
    [
        ("[resize: {short: 256}, crop: {size: 224}]", ["224x224"] * 3),
        ("[resize: {size: [8, 16]}]", ["8x16"] * 3),
        ("[letterbox: {size: 640, stride: 32}]", ["32x32", "480x640", "640x640"]),
        ("[resize: {short: 800, max: 1333, round: detr}]", ["32x32", "800x1066", "1333x1333"]),
    ],
)
def test_profiles_come_from_the_config(simulator, tmp_path, chain, sizes):
    tensorrt(any_size(tmp_path, chain), batch_size=16)
    options = simulator.providers()["tensorrt"]
    expected = [f"x:{rows}x3x{size}" for rows, size in zip((1, 16, 16), sizes, strict=True)]
    assert [options[bound] for bound in BOUNDS] == expected


@pytest.mark.parametrize(
    "step",
    [
        steps.resize(short=80, max=133, round="detr"),
        steps.resize(long=96, multiple=32),
        steps.resize(fit=[50, 70]),
        steps.resize(line=[48, 100], max=300, like="opencv"),
    ],
)
def test_a_profile_holds_every_picture(simulator, tmp_path, step):
    tensorrt(any_size(tmp_path, [step]))
    most = simulator.providers()["tensorrt"][BOUNDS[2]].split("x")[-2:]
    pre = Preprocess([step], dtype="uint8")
    for height, width in np.random.default_rng(0).integers(20, 400, (300, 2)):
        size = pre(np.zeros((height, width), np.uint8)).shape[2:]
        assert all(side <= int(bound) for side, bound in zip(size, most, strict=True))


def test_the_other_inputs_of_a_picture_get_profiles_too(simulator, tmp_path):
    inputs = {
        "x": (TensorProto.FLOAT, ["n", "channels", "height", "width"]),
        "pixel_mask": (TensorProto.INT64, ["n", "height", "width"]),
        "scale_factor": (TensorProto.FLOAT, ["n", 2]),
    }
    nodes = [helper.make_node("Identity", [name], [f"{name}_again"]) for name in inputs]
    outputs = {f"{name}_again": kind for name, kind in inputs.items()}
    onnx.save(onnx_model(nodes, inputs, outputs), tmp_path / "model.onnx")
    (tmp_path / "inferry.yaml").write_text("preprocess: [letterbox: {size: [40, 50]}]")
    gpu = inferry.load(tmp_path, engine="tensorrt", device="cuda", batch_size=2, raw=True)
    most = simulator.providers()["tensorrt"][BOUNDS[2]]
    assert most == "pixel_mask:2x40x50,scale_factor:2x2,x:2x3x40x50"
    for name, expected in inferry.load(tmp_path, raw=True)(noise(30, 70)).outputs.items():
        assert np.array_equal(gpu(noise(30, 70)).outputs[name], expected)


def test_nothing_is_left_to_compile_during_a_request(simulator, tmp_path):
    folder = any_size(tmp_path, "[resize: {short: 64}]")
    with fails("invalid_argument", "nothing bounds the shape of input 'x'"):
        tensorrt(folder)
    given = dict(zip(BOUNDS, ["x:1x3x64x64", "x:1x3x64x64", "x:1x3x256x256"], strict=True))
    model = tensorrt(folder, **given)
    assert model(RED).classes[0].label == "red"
    with fails("invalid_argument", "to [1, 3, 256, 256], got [1, 3, 64, 640]"):
        model(noise(10, 100))
    for wrong in ("x", "x:1x3x64x", "x:1x3x64", "x:1x3x64x999", "x:1x3x64x64,x:1x3x64x64", "y:1"):
        with fails("invalid_argument", "profile"):
            tensorrt(folder, **{**given, BOUNDS[1]: wrong})


def test_the_cache_is_keyed_by_all_that_an_engine_depends_on(simulator, tmp_path, monkeypatch):
    def compiles(**settings):
        tensorrt(folder, **settings)
        return "engine" in simulator.providers()

    def save(ten):
        network = onnx.load(folder / "model.onnx")
        network.graph.initializer[1].raw_data = np.float32(ten).tobytes()
        onnx.external_data_helper.set_external_data(network.graph.initializer[1], "weights")
        (folder / "weights").unlink(missing_ok=True)
        onnx.save(network, folder / "model.onnx")
        return (folder / "model.onnx").read_bytes()

    folder = color_classifier(tmp_path / "model")
    graph = save(10)
    for settings in ({}, {"batch_size": 2}, {"precision": "float16"}, {"trt_sparsity_enable": 1}):
        assert [compiles(**settings), compiles(**settings)] == [True, False]
    assert save(11) == graph
    assert compiles()
    monkeypatch.setenv("SIMULATED_TENSORRT_VERSION", "101300")
    assert compiles()
    keys = [(entry / "key.txt").read_text() for entry in (tmp_path / "cache/tensorrt").iterdir()]
    assert len(keys) == 6
    assert all(re.search(r"onnxruntime: 1\.\d+.*gpu: simulated", key, re.DOTALL) for key in keys)


def test_an_entry_is_whole_or_absent_and_a_damaged_one_is_replaced(simulator, tmp_path):
    cache = tmp_path / "cache/tensorrt"
    folder = color_classifier(tmp_path / "model")
    network = onnx.load(folder / "model.onnx")
    network.graph.node[1].op_type = "NoSuchOperator"
    onnx.save(network, folder / "model.onnx")
    with fails("invalid_model"):
        tensorrt(folder)
    assert "engine" in simulator.providers()
    assert list(cache.iterdir()) == []

    tensorrt(color_classifier(folder))
    (entry,) = cache.iterdir()
    assert Path(simulator.providers()["tensorrt"]["trt_engine_cache_path"]) != entry
    (entry / "model.engine").write_text("damaged")
    assert tensorrt(folder)(RED).classes[0].label == "red"
    assert list(cache.iterdir()) == [entry]
    assert (entry / "model.engine").read_text() == "compiled"


def test_an_engine_that_runs_out_of_memory_stays_usable(simulator, tmp_path, monkeypatch):
    model = inferry.load(color_classifier(tmp_path), device="cuda")
    with monkeypatch.context() as patch, fails("out_of_memory"):
        patch.setenv("SIMULATED_ARENA_IS_FULL", "1")
        model(RED)
    assert model(RED).classes[0].label == "red"
