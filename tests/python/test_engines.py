"""What is particular to one engine, and how engines are found and chosen."""

import json
import os
import shutil
import sys

import numpy as np
import onnx
import pytest
import torch
from helpers import BUILD, assert_within, color_classifier, command, fails, onnx_model
from networks import WEIGHTS, TorchNetwork, write_network
from onnx import TensorProto, helper

import inferry

ROWS = np.random.default_rng(0).random((5, 4), dtype=np.float32)
INPUTS = {"a": ROWS, "b": ROWS}
NATIVE = ["onnxruntime", "openvino"]


def first(outputs):
    return next(iter(outputs.values())).numpy()


@pytest.fixture
def math_file(tmp_path):
    return write_network("onnxruntime", "math", tmp_path)


@pytest.mark.parametrize("engine", NATIVE)
def test_a_custom_operator_sees_the_callers_own_memory(engine, tmp_path):
    """The operator writes the addresses of its input and output, 16 bits to an element."""
    kind = (TensorProto.INT32, [8])
    domain = "test" if engine == "onnxruntime" else ""
    model = onnx_model(
        [helper.make_node("Addresses", ["x"], ["y"], domain=domain)], {"x": kind}, {"y": kind}
    )
    model.opset_import.append(helper.make_opsetid("test", 1))
    options = {"custom_op_libraries": BUILD / f"lib/libtest_operator_{engine}.so"}
    session = inferry.Session(model.SerializeToString(), engine=engine, options=options)
    given, buffer = np.zeros(8, np.int32), np.zeros(8, np.int32)
    for outputs in (None, {"y": buffer}):
        result = session.run({"x": given}, outputs)["y"]
        assert result.numpy().astype("<u2").view("<u8").tolist() == [
            given.ctypes.data,
            result.address,
        ]
    assert result.address == buffer.ctypes.data


def test_torch_shares_its_inputs_and_outputs():
    class Addresses(torch.nn.Module):
        def forward(self, x):
            addresses = torch.zeros(2, dtype=torch.int64)
            addresses[0], addresses[1] = x.data_ptr(), addresses.data_ptr()
            return {"addresses": addresses}

    result = inferry.Session(Addresses()).run({"x": ROWS})["addresses"]
    assert result.numpy().tolist() == [ROWS.ctypes.data, result.address]


def test_paddle_shares_its_inputs(tmp_path, monkeypatch):
    session = inferry.Session(write_network("paddle", "math", tmp_path), engine="paddle")
    predictor, seen = sys.modules["paddle"].inference.Predictor, []
    run = predictor.run
    monkeypatch.setattr(
        predictor,
        "run",
        lambda self, given: seen.extend(x.data_ptr() for x in given) or run(self, given),
    )
    session.run(INPUTS)
    assert seen == [ROWS.ctypes.data] * 2


def test_mindspore_shares_its_inputs_and_outputs(tmp_path, monkeypatch):
    session = inferry.Session(write_network("mindspore", "math", tmp_path), engine="mindspore")
    cell, seen = sys.modules["mindspore"].nn.GraphCell, []
    call = cell.__call__

    def spy(self, *given):
        produced = call(self, *given)
        seen.extend(tensor.data_ptr() for tensor in (*given, *produced))
        return produced

    monkeypatch.setattr(cell, "__call__", spy)
    outputs = session.run(INPUTS)
    assert seen == [ROWS.ctypes.data] * 2 + [tensor.address for tensor in outputs.values()]


@pytest.mark.parametrize("engine", NATIVE)
def test_weights_in_a_file_of_their_own(engine, math_file):
    onnx.save(
        onnx.load(math_file),
        math_file,
        save_as_external_data=True,
        location="weights.data",
        size_threshold=0,
    )
    assert_within(
        first(inferry.Session(math_file, engine=engine).run(INPUTS)), ROWS @ WEIGHTS, 1e-5
    )
    math_file.with_name("weights.data").unlink()
    with fails("invalid_model", "weights.data"):
        inferry.Session(math_file, engine=engine)


@pytest.mark.parametrize("engine", NATIVE)
def test_scalars_and_unknown_ranks(engine):
    nodes = [helper.make_node("Mul", ["x", "factor"], ["y"])]
    model = onnx_model(
        nodes,
        {"x": (TensorProto.FLOAT, [2]), "factor": (TensorProto.FLOAT, [])},
        {"y": (TensorProto.FLOAT, None)},
    )
    session = inferry.Session(model.SerializeToString(), engine=engine)
    assert session.inputs[1].shape == ()
    assert (
        first(session.run({"x": ROWS[0, :2], "factor": np.float32(2)})).tolist()
        == (2 * ROWS[0, :2]).tolist()
    )


@pytest.mark.parametrize("engine", NATIVE)
def test_outputs_of_a_fixed_shape_stay_valid_while_held(engine):
    kind = (TensorProto.FLOAT, [4])
    model = onnx_model([helper.make_node("Neg", ["x"], ["y"])], {"x": kind}, {"y": kind})
    session, buffer = (
        inferry.Session(model.SerializeToString(), engine=engine),
        np.zeros(4, np.float32),
    )
    held = []
    for row in ROWS:
        session.run({"x": -row})
        held.append(session.run({"x": row})["y"][1:])
        session.run({"x": row}, {"y": buffer})
        session.run({"x": 2 * row})
        assert_within(buffer, -row)
    assert_within(np.array(held), -ROWS[:, 1:])


def test_openvinos_own_format(math_file):
    # In a process of its own: importing its converter tools would send telemetry.
    script = (
        "import sys; sys.modules['openvino.tools.ovc'] = None; import openvino as ov;"
        "ov.save_model(ov.Core().read_model(sys.argv[1]), sys.argv[2], False)"
    )
    xml = math_file.with_suffix(".xml")
    assert command("-c", script, math_file, xml, program="python").returncode == 0
    from_memory = inferry.Session(
        xml.read_bytes(), format="xml", weights=xml.with_suffix(".bin").read_bytes()
    )
    for session in (inferry.Session(xml), from_memory):
        assert session.engine == "openvino"
        assert_within(first(session.run(INPUTS)), ROWS @ WEIGHTS, 1e-5)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_and_live_modules(tmp_path):
    network = TorchNetwork("math")
    torch.jit.trace(network, (torch.ones(2, 4), torch.ones(2, 4))).save(tmp_path / "traced.pt")
    for model in (network, tmp_path / "traced.pt"):
        outputs = inferry.Session(model).run(INPUTS)
        assert list(outputs) == ["output_0", "output_1"]
        assert_within(first(outputs), ROWS @ WEIGHTS, 1e-5)


def test_a_live_module_runs_as_for_inference():
    dropout = torch.nn.Dropout(0.5).train()
    assert_within(first(inferry.Session(dropout, engine="torch").run({"input": ROWS})), ROWS)


def shared_models(data):
    models = data / "models"
    return [
        (models / "ppocr_v2_cls/inference.pdmodel", (2, 3, 48, 192), ["paddle", "openvino"]),
        (models / "ppocrv3_det_ch/inference.pdmodel", (1, 3, 96, 160), ["paddle", "openvino"]),
        (models / "pplcnet_x0_25_textline_ori", (3, 3, 80, 160), ["paddle", *NATIVE]),
        (models / "ppocr_v2_cls", (2, 3, 48, 192), NATIVE),
        (models / "ppocrv3_det_ch", (1, 3, 96, 160), NATIVE),
        (models / "ppocr_v2_rec_en", (2, 3, 32, 120), NATIVE),
        (models / "yolox_nano", (1, 3, 416, 416), NATIVE),
        (models / "ultraface_rfb_320", (1, 3, 240, 320), NATIVE),
        (models / "deeplabv3_257", (1, 257, 257, 3), NATIVE),
    ]


def test_the_shared_models_agree_across_engines(data):
    for model, shape, engines in shared_models(data):
        layout = "nchw" if shape[1] == 3 else "nhwc"
        size = shape[2:] if layout == "nchw" else shape[1:3]
        steps = [inferry.steps.resize(size=size), inferry.steps.normalize(127.5, 127.5)]
        batch = inferry.Preprocess(steps, layout=layout)([data / "text/en.jpg"] * shape[0])
        sessions = [inferry.Session(model, engine=engine) for engine in engines]
        expected, *others = (
            list(session.run({session.inputs[0].name: batch}).values()) for session in sessions
        )
        for outputs in others:
            for actual, wanted in zip(outputs, expected, strict=True):
                assert_within(actual, wanted, 1e-3 * np.abs(wanted).max())


@pytest.mark.parametrize("engine", ["auto", "paddle", *NATIVE])
def test_a_published_paddle_folder_tells_which_way_up_text_is(data, engine):
    model = inferry.load(data / "models/pplcnet_x0_25_textline_ori", engine=engine)
    line = inferry.decode(data / "text/en_rec.jpg").numpy()
    assert [result.classes[0].label for result in model([line, line[::-1, ::-1]])] == [
        "0_degree",
        "180_degree",
    ]


def test_the_native_command_runs_a_paddle_3_model_once_it_is_converted(data, tmp_path):
    folder, picture = data / "models/pplcnet_x0_25_textline_ori", data / "text/en_rec.jpg"
    environment = {**os.environ, "INFERRY_CACHE": str(tmp_path / "cache")}
    native = {"program": BUILD / "bin/inferry", "env": environment}
    assert "inferry pull" in command("run", folder, picture, **native).stderr
    assert command("pull", folder, "--out", tmp_path / "copy", env=environment).returncode == 0
    assert "0_degree" in command("run", folder, picture, **native).stdout
    shutil.rmtree(tmp_path / "cache")
    assert "0_degree" in command("run", tmp_path / "copy", picture, **native).stdout


def test_a_wrong_paddle_conversion_is_refused(tmp_path):
    from inferry._paddle_conversion import check_conversion

    original, converted = (
        write_network("paddle", "math", tmp_path),
        write_network("onnxruntime", "math", tmp_path),
    )
    check_conversion(original, converted)
    model = onnx.load(converted)
    model.graph.node[1].op_type = "Sub"
    onnx.save(model, converted)
    with fails("invalid_model", "differs"):
        check_conversion(original, converted)


class Doubler:
    formats = ("double",)

    def __init__(self):
        self.inputs = [inferry.TensorInfo("x", "int16", ["count"])]
        self.outputs = [inferry.TensorInfo("y")]

    def check_available(self):
        pass

    def load(self, source, options):
        assert source.data == b"twice"
        return self

    def run(self, inputs):
        return [inputs[0].numpy() * 2]


def test_users_register_engines():
    inferry.register_engine("doubler", Doubler())
    try:
        session = inferry.Session(b"twice", format="double")
        assert session.engine == "doubler"
    finally:
        inferry.register_engine("doubler", None)
    assert "doubler" not in inferry.engines()
    assert first(session.run({"x": np.array([1, -300])})).tolist() == [2, -600]
    with fails("invalid_argument", "int16", "70000"):
        session.run({"x": np.array([1, 70000])})


def test_auto_takes_onnxruntime_unless_the_weights_are_inputs(math_file):
    assert inferry.Session(math_file).engine == "onnxruntime"
    model = onnx.load(math_file)
    model.graph.input.append(helper.make_tensor_value_info("weights", TensorProto.FLOAT, [4, 3]))
    session = inferry.Session(model.SerializeToString())
    assert (session.engine, [info.name for info in session.inputs]) == ("openvino", ["a", "b"])
    assert "weights as inputs" in session.engine_reason


def test_auto_falls_back_and_says_why():
    kind = (TensorProto.STRING, [1])
    model = onnx_model(
        [helper.make_node("Identity", ["x"], ["y"])],
        {"x": kind, "unused": (TensorProto.FLOAT, [])},
        {"y": kind},
        {"unused": np.float32(1)},
    )
    session = inferry.Session(model.SerializeToString())
    assert (session.engine, session.engine_reason) == (
        "onnxruntime",
        "openvino could not load this model",
    )
    assert first(session.run({"x": ["text"]})).tolist() == [b"text"]


def test_unknown_and_unsuitable_engines(math_file):
    with fails("invalid_argument", "did you mean 'openvino'"):
        inferry.Session(math_file, engine="openvimo")
    with fails("unsupported", "paddle", "'onnx'"):
        inferry.Session(math_file, engine="paddle")
    with fails("invalid_argument", "named engine"):
        inferry.Session(math_file, options={"optimize": 0})


@pytest.mark.parametrize("engine", NATIVE)
def test_a_missing_engine_says_what_to_install(engine, math_file):
    environment = {**os.environ, f"INFERRY_{engine.upper()}_LIBRARY": "/nowhere.so"}
    refused = command("inspect", math_file, "--engine", engine, env=environment)
    assert refused.returncode == 1
    assert "pip install" in refused.stderr
    assert (
        json.loads(command("inspect", math_file, "--json", env=environment).stdout)["engine"]
        != engine
    )


def test_the_onnxruntime_package_lends_its_library_without_being_imported(math_file):
    script = (
        "import inferry, sys; inferry.Session(sys.argv[1], engine='onnxruntime');"
        "print('onnxruntime' in sys.modules, open('/proc/self/maps').read())"
    )
    output = command("-c", script, math_file, program="python").stdout
    assert output.startswith("False")
    assert "onnxruntime/capi/libonnxruntime.so" in output


def test_a_plug_in_of_another_version_is_refused(math_file):
    environment = {**os.environ, "INFERRY_PLUGIN_PATH": str(BUILD / "tests/plugins")}
    assert (
        "version 0 of the engine interface"
        in command("inspect", math_file, "--engine", "outdated", env=environment).stderr
    )
    assert command("inspect", math_file, env=environment).returncode == 0


def test_ctrl_c_works_after_openvino_models_are_dropped(tmp_path):
    code = """if True:
        import signal, sys, inferry
        first, second = (inferry.Session(sys.argv[1], engine="openvino") for _ in range(2))
        del first, second
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            print("interrupted")
    """
    done = command("-c", code, color_classifier(tmp_path), program="python")
    assert (done.returncode, done.stdout) == (0, "interrupted\n")
