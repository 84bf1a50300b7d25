"""The `runtime` section of inferry.yaml, which `inferry tune` writes."""

import json
import os

import numpy as np
import pytest
from helpers import BUILD, RED, color_classifier, command, fails
from serving import Server

import inferry


def tuned(folder, runtime):
    with (color_classifier(folder) / "inferry.yaml").open("a") as file:
        file.write(f"runtime: {runtime}\n")
    return folder


class Spy:
    """An engine that notes how it is loaded, and the size of each batch."""

    formats = ("onnx",)
    inputs = (inferry.TensorInfo("x", "float32", ["batch", 3, 8, 8]),)
    outputs = (inferry.TensorInfo("y", "float32", ["batch", 3]),)

    def __init__(self):
        self.loads, self.batches = set(), set()

    def check_available(self): ...

    def load(self, source, options):
        self.loads.add((options.threads, options.streams))
        return self

    def run(self, inputs):
        self.batches.add(len(inputs[0]))
        return [np.zeros((len(inputs[0]), 3), np.float32)]


@pytest.fixture
def spy():
    inferry.register_engine("spy", engine := Spy())
    yield engine
    inferry.register_engine("spy", None)


@pytest.mark.parametrize(
    ("options", "loads", "batch"),
    [
        ({}, {(1, 1)}, 3),
        ({"threads": 4}, {(4, 1), (4, 2)}, 3),
        ({"threads": 4, "streams": 4, "batch_size": 1}, {(4, 1), (4, 4)}, 1),
    ],
)
def test_it_fills_in_what_the_caller_leaves_open(tmp_path, spy, options, loads, batch):
    folder = tuned(tmp_path, "{engine: spy, threads: 1, streams: 2, batch_size: 3}")
    model = inferry.load(folder, **options)
    model([RED] * 24)
    assert (spy.loads, max(spy.batches)) == (loads, batch)
    assert "runtime: {engine: spy, threads: 1, streams: 2, batch_size: 3}\n" in model.to_yaml()
    assert inferry.load(folder, engine="onnxruntime").session.engine == "onnxruntime"


def test_a_file_without_it_is_as_before(tmp_path):
    model = inferry.load(color_classifier(tmp_path))
    assert model.session.engine == "onnxruntime"
    assert "runtime:" not in model.to_yaml()


def test_the_native_command_follows_it_and_does_without_a_missing_engine(tmp_path):
    folder = tuned(tmp_path, "{engine: OpenVINO, precision: bfloat16}")

    def engine(**variables):
        program, env = BUILD / "bin/inferry", os.environ | variables
        done = command("inspect", folder, "--json", program=program, env=env)
        return tuple(map(json.loads(done.stdout).get, ("engine", "engine_reason")))

    assert engine() == ("openvino", "the config names it")
    assert engine(INFERRY_OPENVINO_LIBRARY="absent.so")[0] == "onnxruntime"


def test_the_server_follows_it_and_still_takes_larger_requests(tmp_path):
    with Server(f"m={tuned(tmp_path, '{batch_size: 2}')}") as server:
        assert server.fetch("/v2/models/m/config")[1]["max_batch_size"] == 2
        rows = json.dumps({"instances": np.zeros((5, 3, 8, 8)).tolist()}).encode()
        assert len(server.fetch("/v1/models/m:predict", rows)[1]["predictions"]) == 5


@pytest.mark.parametrize(
    ("runtime", "words"),
    [
        ("{treads: 2}", "threads"),
        ("{batch_size: 0}", "1 to 1024"),
        ("{precision: float16}", "bfloat16 or int8"),
        ("{precision: bfloat16}", "openvino"),
    ],
)
def test_mistakes(tmp_path, runtime, words):
    with fails("invalid_config", "line 6", words):
        inferry.load(tuned(tmp_path, runtime))
