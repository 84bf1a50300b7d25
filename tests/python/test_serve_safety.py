"""Access, limits and deadlines."""

import base64
import contextlib
import gzip
import json
import os
import signal
import socket
import ssl
import time

import grpc
import numpy as np
import pytest
from helpers import RED, color_classifier, command, encoded, flat
from serving import (
    PROGRAM,
    Server,
    adder,
    as_json,
    both_transports,
    echo,
    files,
    floats,
    infer,
    inputs_for,
    refused,
    wait_until,
)
from tritonclient.grpc import service_pb2

pytestmark = pytest.mark.sanitized
ROW = floats([[1, 2, 3, 4]])
INFER = "/v2/models/adder/infer"
PREDICT = "/v1/models/colors:predict"
KEY = "s3cret-key"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    slow = adder(folder / "slow.onnx", effort=1500)
    return [
        adder(folder / "adder.onnx"),
        echo(folder / "echo.onnx"),
        color_classifier(folder / "colors"),
        slow,
    ]


@pytest.fixture(scope="module")
def tight(models):
    limits = ["--max-body=1MB", "--max-pixels=10000", "--max-pictures=3", "--log-requests"]
    with Server(*models, *limits) as server:
        yield server


def post(path, body, length=None):
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    return b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (
        path.encode(),
        length or len(body),
        body,
    )


def read_all(connection):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while more := connection.recv(1 << 20):
            received += more
    return received


def test_beyond_loopback_needs_a_key_or_a_flag(models):
    # The address is for documentation and no machine has it, so nothing is ever opened.
    def outcome(*flags):
        return command("serve", models[0], "--host=192.0.2.1", *flags, program=PROGRAM).stderr

    assert "--no-auth" in outcome()
    assert "cannot use port" in outcome("--no-auth")
    assert "cannot use port" in outcome(f"--api-key={KEY}")
    assert "cannot read a key" in outcome("--api-key-file=/dev/null")


def test_every_call_but_health_needs_the_key(models):
    variables = {**os.environ, "INFERRY_API_KEY": KEY}
    with Server(models[0], "--allow-loading", "--log-requests", env=variables) as server:
        assert server.url.startswith("http://127.0.0.1:")
        for path, methods in server.fetch("/openapi.json")[1]["paths"].items():
            target, body = path.format(model="adder", version=1), b"" if "post" in methods else None
            for wrong in ({}, {"Authorization": f"Bearer {KEY}x"}, {"x-api-key": KEY[:-1]}):
                assert server.fetch(target, body, wrong)[0] == (200 if "health" in path else 401)

        with grpc.insecure_channel(f"127.0.0.1:{server.ports['grpc']}") as channel:
            (service,) = service_pb2.DESCRIPTOR.services_by_name.values()
            for method in service.methods:
                call = channel.stream_stream(f"/{service.full_name}/{method.name}")(iter([b""]))
                with contextlib.suppress(grpc.RpcError):
                    list(call)
                is_open = method.name in ("ServerLive", "ServerReady")
                assert call.code().name in (
                    ["OK"] if is_open else ["UNAUTHENTICATED", "UNIMPLEMENTED"]
                )

        for transport in ("http", "grpc"):
            with server.client(transport) as client:
                for headers in ({"authorization": f"bearer {KEY}"}, {"x-api-key": KEY}):
                    assert (
                        infer(client, "adder", {"x": ROW}, headers=headers).as_numpy("y")[0, 0] == 2
                    )
        assert KEY not in server.log


def test_tls_on_both_transports(models, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    made = command(
        *["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        program="openssl",
    )
    assert made.returncode == 0, made.stderr
    (tmp_path / "api").write_text(KEY + "\r\n", "utf-8-sig")
    secure = {
        "http": {"ssl_context_factory": lambda: gevent_context(certificate)},
        "grpc": {"root_certificates": certificate},
    }
    large = np.arange(2e6, dtype=np.float32).reshape(2, -1)
    flags = [f"--tls-cert={certificate}", f"--tls-key={key}", f"--api-key-file={tmp_path}/api"]
    with Server(models[1], *flags, "--timeout=2") as server:
        for transport, settings in secure.items():
            with server.client(transport, ssl=True, **settings) as client:
                result = infer(client, "echo", {"x": large}, headers={"x-api-key": KEY})
                assert np.array_equal(result.as_numpy("y"), large)
            with server.socket(transport) as plain, server.socket(transport) as silent:
                plain.sendall(b"GET /v2/health/live HTTP/1.1\r\n\r\n")
                assert b"live" not in read_all(plain)
                assert read_all(silent) == b""
    assert "needs both" in command("serve", models[1], flags[0], program=PROGRAM).stderr


def gevent_context(certificate):
    import gevent.ssl

    context = gevent.ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certificate)
    return context


@both_transports
def test_limits_on_a_request(tight, transport):
    zeros = np.zeros((300_000, 4), np.float32)
    coding = "request_compression_algorithm" if transport == "http" else "compression_algorithm"
    with tight.client(transport) as client:
        for settings in ({}, {coding: "gzip"}):
            with refused(413, "--max-body"):
                infer(client, "adder", {"x": zeros}, **settings)
        with refused(413, "--max-pictures"):
            infer(client, "colors", {"x": files(*[encoded(RED)] * 4)})
        with refused(413, "--max-pixels"):
            infer(client, "colors", {"x": files(*[encoded(flat(0, 80, 80))] * 2)})
        for call in (client.load_model, client.unload_model):
            with refused(403, "--allow-loading"):
                call("adder")
        assert infer(client, "adder", {"x": ROW}).as_numpy("y")[0, 0] == 2


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        (PREDICT, encoded(flat(0, 101, 100)), {}, 413, "10000 pixels"),
        (
            PREDICT,
            {"instances": [base64.b64encode(encoded(RED)).decode()] * 4},
            {},
            413,
            "--max-pictures",
        ),
        (INFER, b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", {}, 400, "nested deeper"),
        (INFER, gzip.compress(bytes(50_000_000)), {"Content-Encoding": "gzip"}, 413, "--max-body"),
        (INFER, gzip.compress(b"{}")[:-6], {"Content-Encoding": "gzip"}, 400, "cut off"),
        (INFER, b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
        (INFER, as_json(np.zeros((70_000, 4), int)), {}, 413, "the tensors pass"),
        (INFER, b"{}", {"Inference-Header-Content-Length": "3"}, 400, "Inference-Header"),
        (INFER, as_json(ROW), {"Sec-Fetch-Site": "cross-site"}, 403, "another origin"),
        (INFER, as_json(ROW), {"User-Agent": "Mozilla/5.0", "Host": "a.example"}, 403, "localhost"),
        (INFER, b"{}", {"Cookie": "a" * 20_000}, 431, "head"),
        (INFER, b"{}", {"Transfer-Encoding": "gzip"}, 400, "chunked"),
        (
            PREDICT,
            b"--a\r\n\r\nx",
            {"Content-Type": "multipart/form-data; boundary=a"},
            400,
            "cut off",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits_on_http(tight, path, body, headers, status, words):
    got, reply = tight.fetch(path, body, headers)
    assert (got, words in reply["error"]) == (status, True), reply


def test_a_body_is_refused_from_its_promised_length(tight):
    with tight.socket() as connection:
        connection.sendall(post(INFER, b"", 2**62))
        assert read_all(connection).startswith(b"HTTP/1.1 413")


def test_a_clients_text_stays_text_in_the_log(tight):
    status, reply = tight.fetch("/v2/models/a%0Afake%1B%FF%22/ready")
    assert (status, "'a\nfake\x1b\ufffd\"'" in reply["error"]) == (404, True)
    assert r"'a\x0afake\x1b" in tight.log
    assert all(line[:2] == "20" for line in tight.log.splitlines())


def test_slow_clients_are_cut_off(models):
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    unfinished_headers = bytes([0, 0, 1, 1, 0, 0, 0, 0, 1, 0x83])
    with Server(models[1], "--timeout=0.5") as server, contextlib.ExitStack() as stack:
        stalled = [
            ("http", b"", b""),
            ("http", b"GET / HT", b"HTTP/1.1 408"),
            ("http", post(INFER, b"{", 100), b"HTTP/1.1 408"),
            ("grpc", b"", b"\0"),
            ("grpc", preface + unfinished_headers, b"\0"),
        ]
        sockets = [stack.enter_context(server.socket(transport)) for transport, _, _ in stalled]
        for connection, (_, sent, _) in zip(sockets, stalled, strict=True):
            connection.sendall(sent)
        for connection, (_, _, expected) in zip(sockets, stalled, strict=True):
            assert read_all(connection).startswith(expected)

        trickling = stack.enter_context(server.socket())
        trickling.sendall(post(INFER, b"", 1000))
        for _ in range(15):
            trickling.sendall(b" ")
            time.sleep(0.1)
        assert trickling.recv(100, socket.MSG_DONTWAIT).startswith(b"HTTP/1.1 408")

        never_reading = stack.enter_context(server.socket())
        head = b"POST /v2/models/echo/infer HTTP/1.1\r\nInference-Header-Content-Length: 0\r\n"
        never_reading.sendall(head + b"Content-Length: 30000000\r\n\r\n" + bytes(30_000_000))
        never_reading.recv(1, socket.MSG_PEEK)
        wait_until(lambda: server.metric("inferry_queued_bytes") == 0)
        received = len(read_all(never_reading))
        assert received < 30_000_000


def test_connections_and_queued_bytes_are_bounded(models):
    limits = ["--max-connections=5", "--max-body=1MB", "--max-queued-bytes=3MB"]
    with Server(models[0], *limits) as server, contextlib.ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(server.socket()).sendall(post(INFER, bytes(900_000), 1_000_000))
        wait_until(
            lambda: (
                server.fetch("/metrics")[0] == 200 and server.metric("inferry_queued_bytes") == 3e6
            )
        )
        status, reply = server.fetch(INFER, bytes(500_000))
        assert (status, "--max-queued-bytes" in reply["error"]) == (503, True)

        time.sleep(0.5)
        for _ in range(2):
            stack.enter_context(server.socket("grpc")).recv(1)
        for transport in ("http", "grpc"):
            with server.client(transport) as client, refused(503, "--max-connections"):
                client.get_server_metadata()
        stack.close()
        wait_until(lambda: server.fetch(INFER, as_json(ROW))[0] == 200)


@both_transports
def test_work_is_dropped_when_its_client_has_gone(models, transport):
    with Server(models[3], "--threads=1") as server:
        with contextlib.ExitStack() as stack:
            client = stack.enter_context(server.client("grpc"))
            for _ in range(40):
                if transport == "http":
                    stack.enter_context(server.socket()).sendall(
                        post("/v2/models/slow/infer", as_json(ROW))
                    )
                else:
                    call = client.async_infer(
                        "slow", inputs_for(client, {"x": ROW}), lambda result, error: None
                    )
                    stack.callback(call.cancel)
            wait_until(lambda: server.metric("nv_inference_pending") > 30)
        wait_until(lambda: server.metric("nv_inference_pending") == 0)
        assert server.metric("nv_inference_exec_count") < 20
        assert (
            server.metric(
                'nv_inference_request_failure{model="slow",version="1",reason="CANCELED"}'
            )
            > 20
        )


def test_sigterm_finishes_the_accepted_work(models):
    replies = []
    with Server(models[3], "--threads=1") as server, contextlib.ExitStack() as stack:
        client = stack.enter_context(server.client("grpc"))
        sockets = [stack.enter_context(server.socket()) for _ in range(6)]
        request = post("/v2/models/slow/infer", as_json(ROW))
        idle, halfway, *working = sockets
        halfway.sendall(request[:-5])
        for connection in working:
            connection.sendall(request)
        client.start_stream(lambda result, error: replies.append(error or result))
        for _ in range(3):
            inputs = inputs_for(client, {"x": ROW})
            client.async_stream_infer("slow", inputs)
            client.async_infer(
                "slow", inputs, lambda result, error: replies.append(error or result)
            )
        wait_until(
            lambda: server.metric(("nv_inference_pending", "nv_inference_request_success")) >= 10
        )

        server.process.send_signal(signal.SIGTERM)
        assert read_all(idle) == b""
        with pytest.raises(ConnectionRefusedError):
            server.socket()
        halfway.sendall(request[-5:])
        for connection in (halfway, *working):
            assert b'"data":[2,3,4,5]' in read_all(connection)
        assert server.process.wait(60) == 0
        wait_until(lambda: len(replies) == 7)
    (ending,) = (reply for reply in replies if isinstance(reply, Exception))
    assert "stopping" in ending.message()
