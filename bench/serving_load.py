"""Stock load tools, pointed at a server on loopback: wrk for HTTP, and h2load for gRPC."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

_SCRIPT = """
local requests, turn = {}, 0
function init(files)
  for i, name in ipairs(files) do
    local file = io.open(name, "rb")
    local body = file:read("*a")
    file:close()  -- wrk has no room for high descriptors.
    local kind = body:sub(1, 1) == "{" and "application/json" or "image/jpeg"
    requests[i] = wrk.format("POST", nil, {["Content-Type"] = kind}, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.status + e.read + e.write + e.timeout
  print("figures", summary.requests, failed, summary.duration,
        latency:percentile(50), latency:percentile(99))
end
"""


class Figures(NamedTuple):
    rate: float  # Of answered requests, a second.
    p50: float  # In milliseconds.
    p99: float
    failed: int


def _tool(name: str, package: str) -> str:
    if not shutil.which(name) and os.geteuid() == 0 and shutil.which("apt-get"):
        for step in (["update"], ["install", "--yes", package]):
            subprocess.run(["apt-get", "-qq", *step], stdout=sys.stderr, check=True)
    return shutil.which(name) or sys.exit(f"bench: install {name}, from Debian's {package}")


def _output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def wrk(port: int, path: str, bodies: list[Path], clients: int, seconds: int) -> Figures:
    with tempfile.NamedTemporaryFile("w") as script:
        print(_SCRIPT, file=script, flush=True)
        flags = ["-t1", f"-c{clients}", f"-d{seconds}", "--timeout=30", "-s", script.name]
        text = _output(_tool("wrk", "wrk"), *flags, f"http://127.0.0.1:{port}{path}", "--", *bodies)
    count, failed, duration, p50, p99 = map(float, text.split("figures")[1].split())
    return Figures(1e6 * (count - failed) / duration, p50 / 1e3, p99 / 1e3, int(failed))


def h2load(port: int, message: bytes, clients: int, seconds: int) -> Figures:
    """It sees only HTTP's status, so the caller checks first that the message is answered."""
    with tempfile.TemporaryDirectory() as folder:
        body, log = Path(folder, "body"), Path(folder, "log")
        body.write_bytes(len(message).to_bytes(5) + message)
        text = _output(
            _tool("h2load", "nghttp2-client"),
            *[f"-c{clients}", f"-D{seconds}", f"--data={body}", f"--log-file={log}"],
            *["-H", "content-type: application/grpc", "-H", "te: trailers"],
            f"http://127.0.0.1:{port}/inference.GRPCInferenceService/ModelInfer",
        )
        times = np.loadtxt(log, usecols=2) / 1e3
    failed = int(re.findall(r"(\d+) failed", text)[0])
    return Figures((len(times) - failed) / seconds, *np.percentile(times, [50, 99]), failed)
