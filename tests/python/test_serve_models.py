"""Repositories, versions, config.pbtxt and batching."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import BLUE, RED, color_classifier, command, encoded
from onnx import TensorProto, helper
from serving import (
    FLOAT,
    PROGRAM,
    Server,
    adder,
    as_json,
    both_transports,
    echo,
    floats,
    infer,
    inputs_for,
    refused,
    save,
    wait_until,
)

ROW = floats([[0, 0, 0, 0]])
CONFIG = """\
name: "adder"  # Größe
backend: "onnxruntime"
max_batch_size: 4
input [ { name: "x", data_type: TYPE_FP32, dims: [ 2, 2 ], reshape { shape: [ 4 ] } } ]
output { name: "y" data_type: TYPE_FP32 dims: 4 label_filename: "labels.txt" }
dynamic_batching { preferred_batch_size: [ 2, 4 ] max_queue_delay_microseconds: 60000000 }
instance_group [ { count: 1 kind: KIND_CPU } ]
parameters { key: "a" value: { string_value: "b" } }
"""


def amount(server, model="adder", version=""):
    path = f"/v2/models/{model}{version and f'/versions/{version}'}/infer"
    status, reply = server.fetch(path, as_json(ROW))
    return reply["outputs"][0]["data"][0] if status == 200 else None


def index(server):
    return {
        (entry["name"], entry.get("version")): entry.get("reason", entry["state"])
        for entry in server.fetch("/v2/repository/index", b"")[1]
    }


def failure_to_start(*arguments):
    done = command("serve", "--port=0", "--grpc-port=0", *arguments, program=PROGRAM)
    assert done.returncode == 1, done.stderr
    return done.stderr


def all_at_once(server, model, requests):
    """Through one stream, in which the later ones queue while the first run."""
    replies = []
    with server.client("grpc") as client:
        client.start_stream(lambda result, error: replies.append(error or result))
        for arrays in requests:
            client.async_stream_infer(model, inputs_for(client, arrays))
        client.stop_stream()
    return zip(requests, replies, strict=True)


def slowly(value, result):
    """Nodes that copy `value` to `result` after a few milliseconds, and their weights."""
    nodes = [
        helper.make_node("ReduceMax", [value], ["most"], keepdims=0),
        helper.make_node("Sub", ["most", "most"], ["zero"]),
        helper.make_node("Expand", ["zero", "sides"], ["square"]),
        helper.make_node("MatMul", ["square", "square"], ["product"]),
        helper.make_node("ReduceMax", ["product"], ["naught"], keepdims=0),
        helper.make_node("Add", [value, "naught"], [result]),
    ]
    return nodes, {"sides": [600, 600]}


@pytest.mark.sanitized
@both_transports
def test_a_new_version_takes_over_unless_it_is_broken(tmp_path, transport):
    adder(tmp_path / "adder/9/model.onnx", 9)
    with Server(tmp_path, "--allow-loading") as server, server.client(transport) as client:
        adder(tmp_path / "adder/10/model.onnx", 10)
        assert amount(server) == 9
        client.load_model("adder")
        assert (amount(server), amount(server, version=9)) == (10, None)

        adder(tmp_path / "adder/11/model.onnx").write_bytes(b"half a file")
        with refused(400, "cannot load adder", "11"):
            client.load_model("adder")
        assert amount(server) == 10
        assert index(server)["adder", "10"] == "READY"
        assert "cut off" in index(server)["adder", "11"]

        client.unload_model("adder")
        assert not client.is_model_ready("adder")
        listed = client.get_model_repository_index()
        assert (
            listed[0]["state"] if transport == "http" else listed.models[0].state
        ) == "UNAVAILABLE"
        adder(tmp_path / "late/1/model.onnx", 5)
        client.load_model("late")
        assert amount(server, "late") == 5


@pytest.mark.sanitized
@both_transports
def test_a_name_is_looked_up_and_never_a_path(tmp_path, transport):
    outside = adder(tmp_path / "outside/1/model.onnx").parents[1]
    adder(tmp_path / "models/adder/1/model.onnx")
    with (
        Server(tmp_path / "models", "--allow-loading") as server,
        server.client(transport) as client,
    ):
        for name in ("../outside", str(outside), "adder/1", "..", "timm/resnet18.a1_in1k"):
            with refused(404):
                client.load_model(name)
        assert server.fetch("/v2/repository/models/..%2Foutside/load", b"")[0] == 404
        with refused(400, "own disk"):
            client.load_model("adder", config="{}", files={"file:1/model.onnx": b"x"})
        assert list(index(server)) == [("adder", "1")]


@pytest.mark.sanitized
@pytest.mark.parametrize("polls", [False, True])
def test_changes_are_found_by_polling_or_on_sighup(tmp_path, polls):
    adder(tmp_path / "adder/1/model.onnx", 1)
    adder(tmp_path / "gone/1/model.onnx")
    with Server(tmp_path, f"--poll={0.05 * polls}") as server:
        adder(tmp_path / "adder/2/model.onnx", 2)
        shutil.rmtree(tmp_path / "gone")
        if not polls:
            server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: index(server) == {("adder", "2"): "READY"})
        assert amount(server) == 2


def test_version_policies_and_what_is_refused_by_name(tmp_path):
    configs = {
        "all": "version_policy: { all {} }",
        "two": "version_policy { latest { num_versions: 2 } }",
        "one": "version_policy { specific { versions: [1] } }",
        "fallback": "",
        "pipeline": 'platform: "ensemble" ensemble_scheduling { step [ { model_name: "a" } ] }',
        "script": 'backend: "python"',
        "typo": "\nmax_batch_szie: 4",
        "other_input": 'input { name: "data" dims: 4 }',
        "other_shape": 'max_batch_size: 2 input { name: "x" dims: 5 }',
    }
    for name, config in configs.items():
        for version in (1, 2, 3):
            adder(tmp_path / f"{name}/{version}/model.onnx", version)
        (tmp_path / name / "config.pbtxt").write_text(config)
    (tmp_path / "fallback/3/model.onnx").write_bytes(b"")
    with Server(tmp_path) as server:
        served = {name: [v for v in (1, 2, 3) if amount(server, name, v) == v] for name in configs}
        reasons = {name: reason for (name, _), reason in index(server).items()}
        assert "cannot load pipeline" in server.log
    assert list(served.values()) == [[1, 2, 3], [2, 3], [1], [2], [], [], [], [], []]
    assert "an ensemble" in reasons["pipeline"]
    assert "Python backend" in reasons["script"]
    assert "line 2" in reasons["typo"]
    assert "unknown input 'data'" in reasons["other_input"]
    assert "the shape [-1, 5]" in reasons["other_shape"]
    assert "an ensemble" in failure_to_start(tmp_path / "pipeline")


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG.encode(),
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        CONFIG.replace("\n", "\r").encode(),
        CONFIG.replace("max_batch_size", "MAX_BATCH_SIZE").encode("latin-1"),
    ],
    ids=["plain", "windows", "old mac", "upper case"],
)
def test_a_triton_config_is_honoured(tmp_path, saved):
    adder(tmp_path / "adder/1/model.onnx")
    (tmp_path / "adder/config.pbtxt").write_bytes(saved)
    (tmp_path / "adder/labels.txt").write_bytes("a\r\nb\r\nc\r\nd\r\n".encode("utf-8-sig"))
    with Server(tmp_path, "--threads=2") as server:
        config = server.fetch("/v2/models/adder/config")[1]
        assert (config["max_batch_size"], config["input"][0]["dims"]) == (4, [2, 2])
        assert config["instance_group"] == [{"count": 1, "kind": "KIND_CPU"}]
        # The config would let it wait for a minute, which is longer than the client does.
        body = as_json([[[9, 0], [0, 0]]])
        body["outputs"] = [{"name": "y", "parameters": {"classification": 1}}]
        assert server.fetch("/v2/models/adder/infer", body)[1]["outputs"][0]["data"] == [
            "10.000000:0:a"
        ]
        assert (
            "max_batch_size of 4"
            in server.fetch("/v2/models/adder/infer", as_json(np.zeros((5, 2, 2))))[1]["error"]
        )
        assert "no effect: preferred_batch_size, parameters" in server.log


def test_versions_share_an_inferry_yaml(tmp_path):
    folder = color_classifier(tmp_path / "colors")
    (folder / "4").mkdir()
    (folder / "model.onnx").rename(folder / "4/model.onnx")
    with Server(tmp_path) as server:
        _, result = server.fetch("/v1/models/colors/versions/4:predict", encoded(RED))
    assert result["classes"][0]["label"] == "red"


def test_what_cannot_be_served_ends_the_command(tmp_path):
    assert "no such file" in failure_to_start(tmp_path / "absent.onnx")
    assert "no model" in failure_to_start(tmp_path)
    twins = [echo(tmp_path / folder / "model.onnx") for folder in "ab"]
    assert "NAME=PATH" in failure_to_start(*twins)
    with Server(twins[0], f"b c={twins[1]}") as server:
        assert server.fetch("/v1/models")[1] == {"models": ["b c", "model"]}
        assert server.fetch("/v2/models/b%20c/ready")[0] == 200
        taken = command("serve", twins[0], f"--port={server.ports['http']}", program=PROGRAM)
        assert "already in use" in taken.stderr


def test_unloading_gives_the_memory_back(tmp_path):
    weights = {"w": np.random.default_rng(0).random((4, 4_000_000), np.float32)}
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["wide"]),
        helper.make_node("ReduceMax", ["wide"], ["y"]),
    ]
    save(
        tmp_path / "large/1/model.onnx",
        nodes,
        {"x": (FLOAT, [1, 4])},
        {"y": (FLOAT, [1, 1])},
        weights,
    )
    with Server(tmp_path, "--allow-loading") as server, server.client("http") as client:
        sizes = []
        for _ in range(3):
            assert amount(server, "large") == 0
            loaded = server.megabytes()
            client.unload_model("large")
            wait_until(lambda loaded=loaded: server.megabytes() < loaded - 60)
            sizes.append(server.megabytes())
            client.load_model("large")
    assert sizes[2] < sizes[0] + 10


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("flags", "config", "largest"),
    [
        ([], "", 1),
        (["--batch-size=4"], "", 4),
        ([], "max_batch_size: 3 dynamic_batching {}", 3),
        (["--batch-size=4"], "max_batch_size: 3", 1),
    ],
)
def test_a_bare_network_shares_runs_only_where_it_is_allowed(tmp_path, flags, config, largest):
    adder(tmp_path / "adder/1/model.onnx", effort=600)
    (tmp_path / "adder/config.pbtxt").write_text(config)
    with Server(tmp_path, "--threads=1", *flags) as server:
        for sent, reply in all_at_once(server, "adder", [{"x": ROW + i} for i in range(40)]):
            assert np.array_equal(reply.as_numpy("y"), sent["x"] + 1)
        assert max(server.batch_sizes("adder")) == largest


@pytest.mark.sanitized
def test_pictures_of_a_known_task_share_runs(tmp_path):
    folder = color_classifier(tmp_path / "colors", config="preprocess: [resize: {size: 500}]")
    pictures = [encoded(RED), encoded(BLUE)] * 40
    with Server(folder, "--threads=1") as server, ThreadPoolExecutor(16) as pool:
        replies = pool.map(
            lambda file: server.fetch("/v1/models/colors:predict", file)[1], pictures
        )
        assert [reply["classes"][0]["label"] for reply in replies] == ["red", "blue"] * 40
        assert max(server.batch_sizes("colors")) > 1


def ragged_rows(count):
    random = np.random.default_rng(0)
    shapes = zip(random.integers(1, 3, count), random.integers(3, 9, count), strict=True)
    return [{"x": random.integers(1, 99, shape).astype(np.float32)} for shape in shapes]


@pytest.mark.sanitized
def test_ragged_inputs_are_padded_and_their_outputs_cut_back(tmp_path):
    nodes, weights = slowly("x", "y")
    nodes.append(helper.make_node("ReduceSum", ["x", "axis"], ["sums"], keepdims=0))
    tokens = (FLOAT, ["rows", "length"])
    outputs = {"y": tokens, "sums": (FLOAT, ["rows"])}
    model = save(tmp_path / "m.onnx", nodes, {"x": tokens}, outputs, {**weights, "axis": [1]})
    with Server(model, "--ragged=x", "--threads=1") as server:
        for sent, reply in all_at_once(server, "m", ragged_rows(40)):
            assert np.array_equal(reply.as_numpy("y"), sent["x"])
            assert np.array_equal(reply.as_numpy("sums"), sent["x"].sum(1))
        assert max(server.batch_sizes("m")) > 4

    nodes = [helper.make_node("Concat", ["x", "x"], ["y"], axis=1)]
    save(model, nodes, {"x": tokens}, {"y": (FLOAT, ["rows", "twice"])})
    assert "padding cannot be cut from output 'y'" in failure_to_start(model, "--ragged=x")


@pytest.mark.sanitized
def test_ragged_inputs_go_end_to_end_as_in_triton(tmp_path):
    nodes, weights = slowly("x", "y")
    nodes += [
        helper.make_node("CumSum", ["x", "axis"], ["before"], exclusive=1),
        helper.make_node("CumSum", ["x", "axis"], ["through"]),
        helper.make_node("Sub", ["ends", "counts"], ["first"]),
        helper.make_node("Sub", ["ends", "one"], ["last"]),
        helper.make_node("Gather", ["before", "first"], ["low"]),
        helper.make_node("Gather", ["through", "last"], ["high"]),
        helper.make_node("Sub", ["high", "low"], ["sums"]),
    ]
    rows = (TensorProto.INT32, ["rows"])
    inputs = {"ends": rows, "x": (FLOAT, ["values"]), "counts": rows}
    outputs = {"y": inputs["x"], "sums": (FLOAT, ["rows"])}
    save(
        tmp_path / "m/1/model.onnx",
        nodes,
        inputs,
        outputs,
        {**weights, "axis": 0, "one": np.int32(1)},
    )
    (tmp_path / "m/config.pbtxt").write_text("""
        max_batch_size: 8
        dynamic_batching {}
        input { name: "x" data_type: TYPE_FP32 dims: -1 allow_ragged_batch: true }
        batch_input [
          { kind: BATCH_ACCUMULATED_ELEMENT_COUNT target_name: "ends" source_input: "x" },
          { kind: BATCH_ELEMENT_COUNT target_name: "counts" source_input: "x" }
        ]
        batch_output { kind: BATCH_SCATTER_WITH_INPUT_SHAPE target_name: "y" source_input: "x" }
    """)
    with Server(tmp_path, "--threads=1") as server:
        for sent, reply in all_at_once(server, "m", ragged_rows(40)):
            assert np.array_equal(reply.as_numpy("y"), sent["x"])
            assert np.array_equal(reply.as_numpy("sums"), sent["x"].sum(1))
        assert max(server.batch_sizes("m")) > 4
        with server.client("http") as client, refused(400, "none may be empty"):
            infer(client, "m", {"x": np.zeros((2, 0), np.float32)})
