"""The Open Inference Protocol, through stock tritonclient."""

import json
import queue

import grpc
import ml_dtypes
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from helpers import color_classifier
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from networks import DTYPES
from onnx import TensorProto, helper
from serving import (
    Server,
    adder,
    as_json,
    both_transports,
    echo,
    files,
    floats,
    infer,
    inputs_for,
    module_of,
    refused,
)
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import np_to_triton_dtype

import inferry

pytestmark = pytest.mark.sanitized
NAMES = DTYPES["onnxruntime"]
ROW = floats([[1, 2, 3, 4]])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    special = {"bytes": TensorProto.STRING, "bfloat16": TensorProto.BFLOAT16}
    models = [
        echo(
            folder / f"{name}.onnx",
            special.get(name) or helper.np_dtype_to_tensor_dtype(np.dtype(name)),
        )
        for name in NAMES
    ]
    models += [adder(folder / "adder.onnx"), echo(folder / "scalar.onnx", shape=[])]
    with Server(*models, color_classifier(folder / "colors")) as running:
        yield running


def extremes(name):
    if name == "bytes":
        return files([b"", "größe".encode()], [b'"\\\n', b"a\0b"])
    if name == "bool":
        return np.array([[True, False]])
    dtype = np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    limits = np.iinfo(dtype) if dtype.kind in "iu" else ml_dtypes.finfo(dtype)
    return np.array([[limits.min, limits.max], [0, getattr(limits, "tiny", 1)]], dtype)


@both_transports
@pytest.mark.parametrize("name", NAMES)
def test_every_dtype_comes_back_as_it_was(server, transport, name):
    with server.client(transport) as client:
        result = infer(client, name, {"x": extremes(name)}).as_numpy("y")
    assert result.dtype == extremes(name).dtype
    assert result.tolist() == extremes(name).tolist()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "bfloat16"])
def test_every_dtype_as_json(server, name):
    with server.client("http") as client:
        inputs = inputs_for(client, {"x": extremes(name)}, binary_data=False)
        wanted = [tritonclient.http.InferRequestedOutput("y", binary_data=False)]
        result = client.infer(name, inputs, outputs=wanted)
    assert "data" in result.get_output("y")
    values = result.as_numpy("y")
    values = np.vectorize(str.encode, [object])(values) if name == "bytes" else values
    assert values.tolist() == extremes(name).tolist()


@pytest.mark.parametrize("name", [name for name in NAMES if "float16" not in name])
def test_every_dtype_as_typed_grpc_contents(server, name):
    array = extremes(name)
    request = service_pb2.ModelInferRequest(model_name=name)
    given = request.inputs.add(
        name="x", datatype=np_to_triton_dtype(array.dtype), shape=array.shape
    )
    field = name.replace("float", "fp") if "64" in name or "f" in name else name.rstrip("12368")
    getattr(given.contents, f"{field}_contents").extend(array.ravel().tolist())
    with grpc.insecure_channel(f"127.0.0.1:{server.ports['grpc']}") as channel:
        reply = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(request)
    assert tritonclient.grpc.InferResult(reply).as_numpy("y").tolist() == array.tolist()


@given(
    array=arrays.arrays(
        st.sampled_from(["int8", "uint64", "int64", "float16", "float32", "float64"]),
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=0),
    )
)
def test_json_loses_no_digit(server, array):
    array = np.nan_to_num(array)
    body = as_json(array)
    body["inputs"][0]["datatype"] = np_to_triton_dtype(array.dtype)
    (output,) = server.fetch(f"/v2/models/{array.dtype}/infer", body)[1]["outputs"]
    assert np.array_equal(np.array(output["data"], array.dtype).reshape(output["shape"]), array)


@both_transports
def test_scalars_empty_tensors_and_those_past_four_mebibytes(server, transport):
    large = np.random.default_rng(0).random((1500, 1000), np.float32)
    with server.client(transport) as client:
        for model, array in (("scalar", floats(7)), ("float32", large[:0]), ("float32", large)):
            assert np.array_equal(infer(client, model, {"x": array}).as_numpy("y"), array)


@both_transports
@pytest.mark.parametrize("coding", ["gzip", "deflate"])
def test_compression(server, transport, coding):
    names = ["request_", "response_"] if transport == "http" else [""]
    settings = {f"{name}compression_algorithm": coding for name in names}
    array = np.arange(100_000, dtype=np.float32).reshape(100, -1)
    with server.client(transport) as client:
        assert np.array_equal(
            infer(client, "float32", {"x": array}, **settings).as_numpy("y"), array
        )


@pytest.mark.parametrize(
    ("accepted", "chosen"),
    [("br, gzip;q=0.5", "gzip"), ("gzip;q=0, deflate", "deflate"), ("br", None)],
)
def test_a_reply_is_compressed_only_as_the_client_accepts(server, accepted, chosen):
    with server.connection() as connection:
        headers = {"Accept-Encoding": accepted}
        connection.request("POST", "/v2/models/adder/infer", json.dumps(as_json(ROW)), headers)
        assert connection.getresponse().getheader("Content-Encoding") == chosen


def test_a_body_that_is_one_raw_input(server):
    headers = {"Inference-Header-Content-Length": "0"}
    status, reply = server.fetch("/v2/models/adder/infer", ROW.tobytes() * 2, headers)
    assert status == 200
    assert reply.endswith((ROW + 1).tobytes() * 2 + (-ROW).tobytes() * 2)


@both_transports
def test_only_the_outputs_asked_for_come_back_with_the_id(server, transport):
    with server.client(transport) as client:
        result = infer(client, "adder", {"x": ROW}, ["z"], request_id='é"', parameters={"a": 1})
    reply = result.get_response() if transport == "http" else result.get_response(as_json=True)
    assert (reply["id"], reply["model_name"], reply["model_version"]) == ('é"', "adder", "1")
    assert result.as_numpy("y") is None
    assert np.array_equal(result.as_numpy("z"), -ROW)


@both_transports
def test_health_metadata_config_and_statistics(server, transport):
    form = {"as_json": True} if transport == "grpc" else {}
    with server.client(transport) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("colors", "1")
        assert not client.is_model_ready("colors", "2")
        assert not client.is_model_ready("nothing")
        assert client.get_server_metadata(**form)["version"] == inferry.__version__

        (described,) = client.get_model_metadata("colors", **form)["inputs"]
        assert (described["datatype"], list(map(int, described["shape"]))) == (
            "FP32",
            [-1, 3, -1, -1],
        )
        config = client.get_model_config("colors", **form)
        config = config.get("config", config)
        assert config["max_batch_size"] == 8
        assert config["input"][0]["data_type"] == "TYPE_FP32"
        assert list(map(int, config["output"][0]["dims"])) == [3]

        def counts():
            (model,) = client.get_inference_statistics("colors", **form)["model_stats"]
            assert {"cache_hit", "cache_miss", "compute_infer"} < model["inference_stats"].keys()
            return np.array(
                [int(model.get(f"{key}_count", 0)) for key in ("inference", "execution")]
            )

        before = counts()
        infer(client, "colors", {"x": np.zeros((3, 3, 8, 8), np.float32)})
        assert (counts() - before).tolist() == [3, 1]
        assert len(client.get_inference_statistics(**form)["model_stats"]) == len(NAMES) + 3


@both_transports
def test_classification(server, transport):
    pixels = floats([[0.1, 0.3, 0.2], [0.5, 0, 0.25]]).reshape(2, 3, 1, 1)
    with server.client(transport) as client:
        wanted = [module_of(client).InferRequestedOutput("y", class_count=2)]
        labelled = client.infer("colors", inputs_for(client, {"x": pixels}), outputs=wanted)
        bare = client.infer("adder", inputs_for(client, {"x": ROW}), outputs=wanted)
    assert labelled.as_numpy("y").tolist() == [
        [b"3.000000:1:green", b"2.000000:2:blue"],
        [b"5.000000:0:red", b"2.500000:2:blue"],
    ]
    assert bare.as_numpy("y").tolist() == [[b"5.000000:3", b"4.000000:2"]]


def test_a_stream_keeps_its_order_and_carries_errors_in_band(server):
    replies = queue.Queue()
    with server.client("grpc") as client:
        client.start_stream(lambda result, error: replies.put(error or result))
        for i in range(300):
            # Large ones are parsed on another thread, and small ones would overtake them.
            rows = np.full((100_000 if i % 50 == 1 else 1, 4), i, np.float32)
            client.async_stream_infer(
                "adder" if i % 7 else "nothing", inputs_for(client, {"x": rows})
            )
        client.stop_stream()
    assert replies.qsize() == 300
    for i in range(300):
        reply = replies.get()
        assert reply.as_numpy("y")[0, 0] == i + 1 if i % 7 else "unknown model" in reply.message()


@both_transports
def test_refusals_name_the_cause(server, transport):
    with server.client(transport) as client:
        with refused(404, "unknown model 'adde'; did you mean 'adder'"):
            infer(client, "adde", {"x": ROW})
        with refused(404, "no version '3'"):
            infer(client, "adder", {"x": ROW}, model_version="3")
        with refused(400, "unknown input 'ü%'"):
            infer(client, "adder", {"ü%": ROW})
        with refused(400, "unknown output 'w'"):
            infer(client, "adder", {"x": ROW}, ["w"])
        with refused(400, "input 'x' is missing"):
            infer(client, "adder", {})
        with refused(400, "expected FP32, got FP64"):
            infer(client, "adder", {"x": ROW.astype(np.float64)})
        with refused(400, "expected shape [-1, 4], got [4]"):
            infer(client, "adder", {"x": ROW[0]})
        shared = module_of(client).InferInput("x", [1, 4], "FP32").set_shared_memory("region", 16)
        with refused(400, "shared memory"):
            client.infer("adder", [shared])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"shape": [2**62, 2**62]}, "input 'x'"),
        ({"shape": [-1, 4]}, "input 'x'"),
        ({"shape": [2, 4]}, "has 8 elements, got 4"),
        ({"shape": [1] * 40}, "at most 32"),
        ({"datatype": "FLOAT"}, "unknown datatype"),
        ({"datatype": "UINT8", "data": [1, 2, 3, 256]}, "one of UINT8"),
        ({"datatype": "INT32", "data": [1, 2, 3, 0.5]}, "one of INT32"),
        ({"data": [1, 2, 3, "4"]}, "one of FP32"),
        ({"data": None}, "neither"),
        ({"parameters": {"binary_data_size": 16}}, "0 bytes are left"),
        ({"parameters": {"binary_data_size": -1}}, "whole number"),
    ],
)
def test_bad_tensors_in_json(server, changes, words):
    body = as_json(ROW)
    body["inputs"][0].update(changes)
    status, reply = server.fetch("/v2/models/adder/infer", body)
    assert status in (400, 413)
    assert words in reply["error"]


def test_http_as_other_clients_speak_it(server):
    body = json.dumps(as_json(ROW)).encode()
    post = b"POST /v2/models/adder/infer?x=1 HTTP/1.1\r\nHost: a\r\n"
    chunked = post + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    waiting = post + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
    with server.socket() as connection:
        connection.sendall(waiting)
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body + chunked * 3 + b"HEAD / HTTP/1.1\r\n\r\nGET /v2 HTTP/1.0\r\n\r\n")
        replies = connection.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 200 OK") == 6
    assert replies.count(b'"data":[2,3,4,5]') == 4
    assert b"<html" not in replies
    assert server.fetch("/v2/models/adder/infer")[0] == 405
    assert server.fetch("/v3")[0] == 404
