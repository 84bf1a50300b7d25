"""The tables for the server."""

import asyncio
import json
import re
import tempfile
import time
import urllib.error
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from tritonclient.grpc import service_pb2

import inferry
from bench import photos
from bench.runtime import MOBILENET, NATIVE, write_tiny_model
from bench.serving_load import Figures, h2load, wrk
from bench.serving_servers import Running, Starting, fastapi_server, inferry_server, mlserver_server
from bench.timing import Table, ratio

PREDICT, INFER = "/v1/models/m:predict", "/v2/models/m/infer"
ROW, ANSWER = [-1.0, 2.0, -3.0, 4.0], [0, 2, 0, 4]
SECONDS, TURNS = 2, 5

type Load = Callable[[Running, int], Figures]


def _fetch(server: Running, path: str, body: bytes | None = None) -> bytes:
    """A peer may open its port before it has loaded the model."""
    request = urllib.request.Request(
        f"http://127.0.0.1:{server.port}{path}", body, {"Content-Type": "application/json"}
    )
    deadline = time.monotonic() + 60
    while True:
        try:
            with urllib.request.urlopen(request) as response:
                return response.read()
        except urllib.error.HTTPError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _compare(title: str, load: Load, peers: dict[str, Starting], ours: dict[str, Starting]) -> None:
    """The servers take turns under load, and each gets its best."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(each) for name, each in (peers | ours).items()}
        turns = [
            {name: load(each, SECONDS) for name, each in servers.items()} for _ in range(TURNS)
        ]
    figures = {name: max(turn[name] for turn in turns) for name in servers}
    families = dict.fromkeys(name.split(",")[0] for name in peers)
    best = [max(figures[name].rate for name in peers if name.startswith(f)) for f in families]
    table = Table(
        title,
        "server",
        "a second",
        "p50 (ms)",
        "p99 (ms)",
        "failed",
        *(f"over the best {f}" for f in families),
    )
    for name, (rate, *rest) in figures.items():
        table.row(
            name,
            f"{rate:,.0f}",
            *rest,
            *(ratio(rate, peer) if name in ours else "" for peer in best),
        )


def serve_pictures() -> None:
    folder, files = inferry.pull(MOBILENET), photos.paths("imagenet")
    model = inferry.load(folder)
    expected = model(files[0]).classes[0].label

    def load(server: Running, seconds: int) -> Figures:
        assert (
            json.loads(_fetch(server, PREDICT, files[0].read_bytes()))["classes"][0]["label"]
            == expected
        )
        return wrk(server.port, PREDICT, files, 32, seconds)

    _compare(
        "JPEG to label with MobileNetV3-small, 32 clients",
        load,
        {
            f"FastAPI, {n} workers": fastapi_server(folder / "model.onnx", list(model.labels), n)
            for n in (1, 2, 3, 4)
        },
        {
            f"Inferry, {engine}": inferry_server(folder, f"--engine={engine}")
            for engine in ("auto", "openvino")
        },
    )


def serve_tensors() -> None:
    tensor: dict[str, Any] = {"name": "x", "datatype": "FP32", "shape": [1, 4]}
    request = service_pb2.ModelInferRequest(model_name="m", inputs=[tensor])
    request.inputs[0].contents.fp32_contents.extend(ROW)

    def over_http(server: Running, seconds: int) -> Figures:
        assert json.loads(_fetch(server, INFER, body.read_bytes()))["outputs"][0]["data"] == ANSWER
        return wrk(server.port, INFER, [body], 64, seconds)

    def over_grpc(server: Running, seconds: int) -> Figures:
        _fetch(server, INFER, body.read_bytes())
        with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
            call = channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")
            assert np.float32(ANSWER).tobytes() in call(request.SerializeToString())
        return h2load(server.grpc_port, request.SerializeToString(), 64, seconds)

    with tempfile.TemporaryDirectory() as folder:
        write_tiny_model(network := Path(folder, "tiny.onnx"))
        (body := Path(folder, "body")).write_text(json.dumps({"inputs": [{**tensor, "data": ROW}]}))
        fastapi = {f"FastAPI, {n} workers": fastapi_server(network, [], n) for n in (1, 2, 3)}
        for name, load, others in (("HTTP", over_http, fastapi), ("gRPC", over_grpc, {})):
            mlserver = {f"MLServer, {n} workers": mlserver_server(network, n) for n in (0, 1, 2)}
            _compare(
                f"One Relu over {name}, 64 clients",
                load,
                others | mlserver,
                {"Inferry": inferry_server(network)},
            )


def _median_ms(call: Callable[[], object], seconds: float) -> float:
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def serve_alone() -> None:
    table = Table(
        "One client and one JPEG, the best turn's median in milliseconds",
        "engine",
        "threads",
        "library",
        "server",
        "difference",
    )
    folder, files = inferry.pull(MOBILENET), photos.paths("imagenet")
    file = sorted(files, key=lambda each: each.stat().st_size)[len(files) // 2]
    for engine in NATIVE:
        for threads in (1, 2):
            call = partial(inferry.load(folder, engine=engine, threads=threads), file.read_bytes())
            with inferry_server(folder, f"--engine={engine}", f"--threads={threads}") as server:
                turns = [
                    (_median_ms(call, 1), wrk(server.port, PREDICT, [file], 1, 1).p50)
                    for _ in range(TURNS)
                ]
            library, served = np.min(turns, axis=0).tolist()
            table.row(engine, threads, library, served, f"{served - library:+.2f}")


async def _offer(server: Running, rate: float, seconds: int) -> dict[int, list[float]]:
    """Sends at a set rate whatever comes back, which wrk cannot. Gives the times by status."""
    line = f"POST {PREDICT} HTTP/1.1\r\nContent-Length: %d\r\n\r\n".encode()
    requests = cycle([line % len(file) + file for file in photos.files("imagenet")])
    idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
    times: dict[int, list[float]] = defaultdict(list)

    async def send() -> None:
        reader, writer = (
            idle.pop() if idle else await asyncio.open_connection("127.0.0.1", server.port)
        )
        start = time.perf_counter()
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
        times[int(head.split()[1])].append(1e3 * (time.perf_counter() - start))
        idle.append((reader, writer))

    async with asyncio.TaskGroup() as group:
        begun = time.perf_counter()
        for i in range(int(rate * seconds)):
            await asyncio.sleep(max(begun + i / rate - time.perf_counter(), 0))
            group.create_task(send())
    for _, writer in idle:
        writer.close()
    return times


def serve_overload() -> None:
    columns = "offered a second", "answered", "p50 (ms)", "p99", "refused", "p50", "p99", "peak MB"
    table = Table(
        "JPEGs to MobileNetV3-small at a set rate, for 10 seconds", "--max-queued", *columns
    )
    for queued in (128, 16):
        with inferry_server(inferry.pull(MOBILENET), f"--max-queued={queued}") as server:
            capacity = wrk(server.port, PREDICT, photos.paths("imagenet"), 16, SECONDS).rate
            for factor in (0.5, 10):
                start = time.perf_counter()
                times = asyncio.run(_offer(server, factor * capacity, 10))
                seconds = time.perf_counter() - start
                cells: list[object] = [
                    f"{sum(map(len, times.values())) / seconds:,.0f} ({factor}x)"
                ]
                for each in (times[200], times[503]):
                    cells += [
                        f"{len(each) / seconds:,.0f}",
                        *(np.percentile(each, [50, 99]) if each else ["", ""]),
                    ]
                status = Path(f"/proc/{server.pid}/status").read_text()
                table.row(queued, *cells, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) >> 10)
