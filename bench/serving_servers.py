"""Starts Inferry and its peers on free ports of loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tools.extras import own_python

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "bench/serving_peers"
# A malloc that keeps freed memory, and no telemetry.
PEER_VARIABLES = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}


class Running(NamedTuple):
    port: int
    grpc_port: int
    pid: int


type Starting = contextlib.AbstractContextManager[Running]


def _free_ports() -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def _running(
    command: list[object], ports: list[int], variables: dict[str, str] | None = None
) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=variables,
            cwd=folder,
            stdout=log,
            stderr=log,
            process_group=0,
        )
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", ports[0])) == 0:
                        break
                time.sleep(0.05)
            else:
                raise RuntimeError("the server did not start")
            yield Running(ports[0], ports[1], process.pid)
        except Exception as error:
            error.add_note(Path(log.name).read_text()[-3000:])
            raise
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def inferry_server(model: Path, *flags: str) -> Starting:
    ports = _free_ports()
    # The package's command, since it takes the same build of ONNX Runtime as the peers.
    command: list[object] = ["inferry", "serve", f"m={model}", *flags]
    return _running([*command, f"--port={ports[0]}", f"--grpc-port={ports[1]}"], ports)


@contextlib.contextmanager
def fastapi_server(network: Path, labels: list[str], workers: int) -> Iterator[Running]:
    ports = _free_ports()
    python, variables = own_python("fastapi")
    flags = ["--app-dir", PEERS, "--port", ports[0], "--workers", workers, "--no-access-log"]
    flags += ["--loop=uvloop", "--http=httptools", "--no-proxy-headers", "--no-server-header"]
    threads = max(len(os.sched_getaffinity(0)) // workers, 1)
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(labels), file=file, flush=True)
        variables |= PEER_VARIABLES | {
            "NETWORK": str(network),
            "LABELS": file.name,
            "THREADS": str(threads),
        }
        with _running(
            [*python, "-m", "uvicorn", "fastapi_app:app", *flags], ports, variables
        ) as server:
            yield server


@contextlib.contextmanager
def mlserver_server(network: Path, workers: int) -> Iterator[Running]:
    ports = _free_ports()
    python, variables = own_python("mlserver")
    variables |= PEER_VARIABLES | {"NETWORK": str(network)}
    variables["PYTHONPATH"] += f":{PEERS}"
    settings = dict(zip(("http_port", "grpc_port", "metrics_port"), ports, strict=True))
    settings |= {"host": "127.0.0.1", "parallel_workers": workers, "debug": False}
    settings |= {"metrics_endpoint": None, "gzip_enabled": False}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(json.dumps(settings))
        model = {"name": "m", "implementation": "mlserver_model.Network"}
        Path(folder, "model-settings.json").write_text(json.dumps(model))
        command = [*python, "-c", "from mlserver.cli import main; main()", "start", folder]
        with _running(command, ports, variables) as server:
            yield server
