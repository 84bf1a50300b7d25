"""Pictures as they are, from curl, KServe's client and tritonclient."""

import base64
import json
import os
from pathlib import Path

import pytest
from helpers import BLUE, CAT, GREEN, RED, assert_within, color_classifier, command, encoded, noise
from onnx import TensorProto, helper
from serving import FLOAT, Server, adder, both_transports, echo, files, floats, infer, refused, save

import inferry
from tools.extras import own_python

PREDICT = "/v1/models/colors:predict"


def scaled_means(folder):
    """A network of a picture and a tensor, whose config has steps but no task."""
    nodes = [
        helper.make_node("ReduceMean", ["pixels", "axes"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "factor"], ["y"]),
    ]
    inputs = {"factor": (FLOAT, ["rows", 1]), "pixels": (FLOAT, ["rows", 3, 4, 4])}
    save(folder / "model.onnx", nodes, inputs, {"y": (FLOAT, ["rows", 3])}, {"axes": [2, 3]})
    (folder / "inferry.yaml").write_text("preprocess: [resize: {size: [4, 4]}, scale: 1/255]")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for name, pixels in {"red.png": RED, 'b;l"ue é.png': BLUE, "big.png": noise(900, 900)}.items():
        (folder / name).write_bytes(encoded(pixels))
    (folder / "notes.txt").write_text("no picture")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    models = [color_classifier(folder / "colors"), scaled_means(folder / "both")]
    models += [adder(folder / "adder.onnx"), echo(folder / "text.onnx", TensorProto.STRING, ["n"])]
    with Server(*models, echo(folder / "counts.onnx", TensorProto.UINT8)) as running:
        yield running


def curl(server, path, *arguments, **settings):
    done = command(
        "-sS", "-w", "%{http_code}", *arguments, server.url + path, program="curl", **settings
    )
    return int(done.stdout[-3:]), json.loads(done.stdout[:-3])


def b64(pixels):
    return base64.b64encode(encoded(pixels)).decode()


def best(results):
    return [r["classes"][0]["label"] if "classes" in r else r["error"]["code"] for r in results]


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["red.png", "big.png"])
def test_curl_gets_what_the_library_gives(server, folder, name):
    expected = inferry.load(folder / "colors")((folder / name).read_bytes()).to_dict()
    status, result = curl(server, PREDICT, "--compressed", "--data-binary", f"@{folder / name}")
    assert status == 200
    scores = [[entry.pop("score") for entry in each["classes"]] for each in (result, expected)]
    assert result == expected
    assert_within(*scores, 1e-5)


@pytest.mark.sanitized
def test_uploads_get_an_answer_or_an_error_each(server, folder):
    parts = [
        "a=@red.png",
        "top_k=2",
        "b=@notes.txt",
        "note=hello",
        r'a=@"b;l\"ue é.png"',
        "c=<red.png",
    ]
    status, reply = curl(server, PREDICT, *(f"-F{part}" for part in parts), cwd=folder)
    results = reply["predictions"]
    assert (status, best(results)) == (200, ["red", "invalid_picture", "blue", "red"])
    assert results[0]["source"] == "red.png"
    assert results[2]["source"].startswith("b;l")
    assert len(results[0]["classes"]) == 2


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: text,
        lambda text: f"data:image/png;base64,{text}",
        lambda text: {"b64": text},
        lambda text: {"data": text},
        lambda text: {"image_bytes": {"b64": text}},
    ],
)
def test_instances_of_pictures(server, wrap):
    instances = [wrap(text) for text in (b64(GREEN), f"{server.url}/cat.jpg", b64(BLUE))]
    _, reply = server.fetch(PREDICT, {"instances": instances, "parameters": {"top_k": 1}})
    assert best(reply["predictions"]) == ["green", "invalid_picture", "blue"]
    assert "no URL" in reply["predictions"][1]["error"]["message"]
    assert len(reply["predictions"][0]["classes"]) == 1


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("model", "instances", "expected"),
    [
        ("counts", [[1, 2], [3, 255]], [[1, 2], [3, 255]]),
        ("counts", [[1, 256]], "one of UINT8"),
        ("counts", [[1, 2], [3]], "differ in length"),
        ("counts", [], "empty"),
        ("adder", [{"x": [1, 2, 3, 4.5]}], [{"y": [2, 3, 4, 5.5], "z": [-1, -2, -3, -4.5]}]),
        ("text", ["abcd", "é"], ["abcd", "é"]),
        ("text", [{"b64": "aGk="}], ["hi"]),
        ("both", [{"pixels": {"b64": b64(RED)}, "factor": [3]}], [[3, 0, 0]]),
        ("both", [{"pixels": {"b64": b64(RED)}}], "input 'factor' is missing"),
    ],
)
def test_instances_of_tensors(server, model, instances, expected):
    _, reply = server.fetch(f"/v1/models/{model}:predict", {"instances": instances})
    assert (
        expected in reply["error"]
        if isinstance(expected, str)
        else reply == {"predictions": expected}
    )


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        (PREDICT, b"", "empty"),
        (PREDICT, b"cat.jpg", "not a JPEG"),
        (PREDICT, encoded(noise(50, 50), "JPEG")[:900], "cut off"),
        (PREDICT + "?top_k=0", encoded(RED), "top_k must be at least 1"),
        (PREDICT + "?score=high", encoded(RED), "score must be a number"),
        (PREDICT + "?iou=nan", encoded(RED), "iou must be 0 to 1"),
        ("/v1/models/adder:predict", encoded(RED), "takes only tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lone_picture_that_fails_is_a_bad_request(server, path, body, words):
    status, reply = server.fetch(path, body)
    assert status == 400
    assert words in reply["error"]


@pytest.mark.sanitized
@both_transports
def test_pictures_over_the_inference_protocol(server, transport):
    pictures = files(encoded(RED), b"junk", encoded(BLUE, "JPEG"))
    with server.client(transport) as client:
        result = infer(client, "colors", {"image": pictures}, parameters={"top_k": 1})
        answers = [json.loads(text) for text in result.as_numpy("result")]
        assert best(answers) == ["red", "invalid_picture", "blue"]
        assert len(answers[0]["classes"]) == 1

        logits = infer(client, "colors", {"x": pictures[::2]}, ["y"]).as_numpy("y")
        assert_within(logits, [[10, 0, 0], [0, 0, 10]], 0.1)
        mixed = infer(client, "both", {"pixels": pictures[::2], "factor": floats([[2], [5]])})
        assert_within(mixed.as_numpy("y"), [[2, 0, 0], [0, 0, 5]], 0.05)
        with refused(400, "not a JPEG"):
            infer(client, "colors", {"x": pictures}, ["y"])


def test_the_kserve_clients(server, folder):
    python, variables = own_python("kserve")
    script = Path(__file__).with_name("kserve_client.py")
    addresses = server.url, f"127.0.0.1:{server.ports['grpc']}"
    done = command(
        *python[1:], script, *addresses, folder / "red.png", program=python[0], env=variables
    )
    assert done.returncode == 0, done.stderr
    got = json.loads(done.stdout)
    assert got["healthy"] == [True] * 8
    assert best(got["picture"]["predictions"]) == ["red"]
    assert got["tensors"] == [[[2, 3, 4, 5]]] * 4


def test_the_python_command_serves_a_hub_name(resnet18):
    with Server("timm/resnet18.a1_in1k", program="inferry") as server:
        _, result = curl(server, "/v1/models/resnet18.a1_in1k:predict", "--data-binary", f"@{CAT}")
    assert best([result]) == ["Egyptian cat"]


def test_a_request_filters_a_detectors_objects(data):
    photo = (data / "coco/images/000000000139.jpg").read_bytes()
    model = inferry.load(data / "models/yolox_nano")
    with Server(data / "models/yolox_nano") as server:
        counts = set()
        for filters in ({}, {"score": 0.6}, {"iou": 0.95}):
            query = "&".join(f"{key}={value}" for key, value in filters.items())
            objects = server.fetch(f"/v1/models/yolox_nano:predict?{query}", photo)[1]["objects"]
            expected = model(photo, **filters).objects
            assert_within([each["box"] for each in objects], [each.box for each in expected], 0.01)
            counts.add(len(objects))
    assert len(counts) == 3


def test_a_python_hosted_engine_serves_beside_its_own_protobuf(data):
    model = data / "models/pplcnet_x0_25_textline_ori"
    with (
        Server(f"lines={model}", "--engine=paddle", program="inferry") as server,
        server.client("grpc") as client,
    ):
        (answer,) = infer(client, "lines", {"image": files(CAT.read_bytes())}).as_numpy("result")
    assert best([json.loads(answer)]) == [
        inferry.load(model, engine="paddle")(CAT).classes[0].label
    ]


def test_other_commands_do_not_load_the_server(folder):
    variables = {**os.environ, "LD_DEBUG": "files"}
    done = command("run", folder / "colors", folder / "red.png", env=variables)
    assert "libinferry.so" in done.stderr
    assert "libinferry_serve" not in done.stderr
    assert "nghttp2" not in done.stderr
