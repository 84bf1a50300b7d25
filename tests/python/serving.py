"""A real server in a process of its own, and small networks for it."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest
import tritonclient.grpc
import tritonclient.http
from helpers import BUILD, onnx_model
from onnx import TensorProto, helper
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

PROGRAM = os.environ.get("INFERRY_TEST_SERVER", BUILD / "bin/inferry")
TRANSPORTS = {"http": tritonclient.http, "grpc": tritonclient.grpc}
GRPC_STATUS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    413: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
FLOAT = TensorProto.FLOAT
both_transports = pytest.mark.parametrize("transport", TRANSPORTS)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return outcome


class Server:
    """On leaving a `with`, it must stop with status 0, which a sanitizer's report would spoil."""

    def __init__(self, *arguments, program=PROGRAM, env=None):
        self.folder = tempfile.TemporaryDirectory()
        self.log_file = Path(self.folder.name, "log")
        command = [program, "serve", "--port=0", "--grpc-port=0", *map(str, arguments)]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=env)
        pattern = r"serving on (\S+:(\d+)) and gRPC on \S+:(\d+)"
        wait_until(lambda: self.process.poll() is not None or re.search(pattern, self.log), 600)
        found = re.search(pattern, self.log)
        assert found, self.log
        self.url, self.ports = found[1], {"http": int(found[2]), "grpc": int(found[3])}

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(60) == 0, self.log
        finally:
            self.process.kill()
            self.folder.cleanup()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def megabytes(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024

    def socket(self, transport="http"):
        return socket.create_connection(("127.0.0.1", self.ports[transport]), timeout=60)

    def connection(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.ports["http"], timeout=60))

    def fetch(self, path, body=None, headers=None):
        """The status and the reply, parsed if it is JSON. With a body it is a POST."""
        with self.connection() as connection:
            return exchange(connection, path, body, headers)

    def client(self, transport, **settings):
        address = f"127.0.0.1:{self.ports[transport]}"
        return TRANSPORTS[transport].InferenceServerClient(address, **settings)

    def metric(self, start):
        lines = self.fetch("/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(start))

    def batch_sizes(self, model):
        (statistics,) = self.fetch(f"/v2/models/{model}/stats")[1]["model_stats"]
        return [batch["batch_size"] for batch in statistics["batch_stats"]]


def exchange(connection, path, body=None, headers=None):
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, data, headers or {})
    response = connection.getresponse()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.load(response) if is_json else response.read()


def module_of(client):
    return next(m for m in TRANSPORTS.values() if isinstance(client, m.InferenceServerClient))


def inputs_for(client, arrays, **form):
    inputs = []
    for name, array in arrays.items():
        dtype = np_to_triton_dtype(array.dtype)
        inputs.append(module_of(client).InferInput(name, list(array.shape), dtype))
        inputs[-1].set_data_from_numpy(array, **form)
    return inputs


def infer(client, model, arrays, outputs=(), **settings):
    wanted = [module_of(client).InferRequestedOutput(name) for name in outputs]
    return client.infer(model, inputs_for(client, arrays), outputs=wanted or None, **settings)


def files(*contents):
    return np.array(contents, dtype=object)


def floats(values):
    return np.array(values, np.float32)


def as_json(array, name="x"):
    tensor = {"name": name, "datatype": "FP32", "shape": list(np.shape(array))}
    return {"inputs": [{**tensor, "data": np.asarray(array).tolist()}]}


@contextmanager
def refused(status, *words):
    with pytest.raises(InferenceServerException) as caught:
        yield
    assert caught.value.status() in (str(status), f"StatusCode.{GRPC_STATUS[status]}"), caught.value
    for word in words:
        assert word in caught.value.message()


def save(file, *model):
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx_model(*model), file)
    return file


def echo(file, element=FLOAT, shape=("rows", "columns")):
    nodes = [helper.make_node("Identity", ["x"], ["y"])]
    return save(file, nodes, {"x": (element, shape)}, {"y": (element, shape)})


def adder(file, amount=1, effort=1):
    """y = x + amount and z = -x, for rows of four, after multiplying squares of side `effort`."""
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
        helper.make_node("Mul", ["most", "zero"], ["nothing"]),
        helper.make_node("Expand", ["nothing", "sides"], ["square"]),
        helper.make_node("MatMul", ["square", "square"], ["product"]),
        helper.make_node("ReduceMax", ["product"], ["naught"], keepdims=0),
        helper.make_node("Sum", ["x", "amount", "naught"], ["y"]),
        helper.make_node("Neg", ["x"], ["z"]),
    ]
    rows = (FLOAT, ["rows", 4])
    weights = {"zero": floats(0), "amount": floats(amount), "sides": np.array([effort, effort])}
    return save(file, nodes, {"x": rows}, {"y": rows, "z": rows}, weights)
