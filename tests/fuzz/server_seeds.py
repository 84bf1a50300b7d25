"""Writes a valid input of each kind for server_fuzzer to the folder that is named."""

import base64
import gzip
import io
import json
import sys
from pathlib import Path

from PIL import Image
from tritonclient.grpc import service_pb2

Image.new("RGB", (2, 2), "red").save(file := io.BytesIO(), "BMP")
PICTURE = file.getvalue()
ELEMENT = len(PICTURE).to_bytes(4, "little") + PICTURE
CONFIG = b"""max_batch_size: 4 dynamic_batching { default_queue_policy { max_queue_size: 2 } }
input { name: "x" dims: [-1] reshape { shape: 1 } } instance_group { count: 2 kind: KIND_GPU }
batch_input { target_name: "n" source_input: "x" } version_policy { specific { versions: 1 } }"""


def post(path, body, fields=b""):
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    return b"POST %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (path, fields, len(body), body)


def http_seeds():
    outputs = [{"name": "y", "parameters": {"classification": 1, "binary_data": False}}]
    for datatype, data in {
        "FP16": 1.5,
        "INT8": -1,
        "UINT64": 7,
        "BOOL": True,
        "BYTES": "a",
    }.items():
        tensor = {"name": "x", "datatype": datatype, "shape": [1, 2], "data": [[data, data]]}
        yield post(b"/v2/models/any/infer", {"id": "a", "inputs": [tensor]})
        yield post(b"/v2/models/any/versions/1/infer", {"inputs": [tensor], "outputs": outputs})
    size = {"binary_data_size": len(ELEMENT)}
    head = json.dumps(
        {"inputs": [{"name": "x", "datatype": "BYTES", "shape": [1], "parameters": size}]}
    )
    length = b"Inference-Header-Content-Length: %d\r\n"
    yield post(b"/v2/models/pixel/infer", head.encode() + ELEMENT, length % len(head))
    yield post(b"/v2/models/rows/infer", bytes(8), length % 0 + b"Accept-Encoding: gzip;q=1\r\n")
    predict = b"/v1/models/pixel:predict?top_k=2&score=0%2E5"
    yield post(predict, gzip.compress(PICTURE), b"Content-Encoding: gzip\r\n")
    yield post(predict, {"instances": [{"x": {"b64": base64.b64encode(PICTURE).decode()}}] * 2})
    yield post(b"/v1/models/rows:predict", {"instances": [[1, 2.5], [3, 4]]}) * 2
    part = b'--b\r\nContent-Disposition: form-data; name="%s\r\n\r\n%s\r\n'
    form = part % (b'top_k"', b"1") + part % (b'a"; filename="a"', PICTURE) + b"--b--"
    yield post(predict, form, b"Content-Type: multipart/form-data; boundary=b\r\n")
    yield post(b"/v2/repository/index", {"ready": True})
    yield b"POST %s HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n" % predict
    for path in (b"/", b"/metrics", b"/v2/models/rows/config", b"/v2/models/stats"):
        yield b"GET %s HTTP/1.1\r\n\r\n" % path


def call(method, *messages):
    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload

    path = b"/inference.GRPCInferenceService/" + method
    # HPACK for POST, http, an authority and the path.
    head = b"\x83\x86\x01\x01a\x04" + bytes([len(path)]) + path
    data = b"".join(m.ByteSize().to_bytes(5) + m.SerializeToString() for m in messages)
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + frame(4, 0, 0, b"")
        + frame(1, 4, 1, head)
        + frame(0, 1, 1, data)
    )


def grpc_seeds():
    raw = service_pb2.ModelInferRequest(model_name="pixel", raw_input_contents=[ELEMENT])
    raw.inputs.add(name="x", datatype="BYTES", shape=[1])
    raw.parameters["top_k"].int64_param = 2
    typed = service_pb2.ModelInferRequest(model_name="any", id="a")
    typed.inputs.add(name="x", datatype="INT16", shape=[2]).contents.int_contents.extend([1, -2])
    typed.outputs.add(name="y").parameters["classification"].int64_param = 1
    yield from (call(b"ModelInfer", raw), call(b"ModelInfer", typed))
    yield call(b"ModelStreamInfer", raw, *[typed] * 20)
    for method in (b"ModelConfig", b"ModelStatistics", b"RepositoryIndex", b"ServerLive"):
        yield call(method, service_pb2.ModelConfigRequest(name="rows"))


(folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
for kind, seeds in enumerate((http_seeds(), grpc_seeds(), [CONFIG])):
    for number, seed in enumerate(seeds):
        (folder / f"seed-{kind}-{number}").write_bytes(bytes([kind, 0]) + seed)
