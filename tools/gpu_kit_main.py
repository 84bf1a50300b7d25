"""Runs the GPU's tests, again under compute-sanitizer if there is one, and its benchmark."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def main() -> int:
    with tempfile.TemporaryDirectory() as kit:
        zipfile.ZipFile(Path(__file__).parent).extractall(kit)
        paths = [kit, f"{kit}/tests/python", *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = {**os.environ, "PYTHONPATH": ":".join(paths)}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        tests = [sys.executable, "-m", "pytest", "-q", "-ra"]
        commands = [[*tests, "tests/gpu"]]
        if sanitizer := shutil.which("compute-sanitizer"):
            commands += [
                [
                    sanitizer,
                    "--tool",
                    tool,
                    "--error-exitcode",
                    "1",
                    *tests,
                    "tests/gpu/test_gpu_preprocess.py",
                ]
                for tool in ("memcheck", "racecheck", "synccheck")
            ]
        else:
            print("compute-sanitizer: skipped, since it is not installed", flush=True)
        commands.append([sys.executable, "-m", "bench.gpu", "photos"])
        statuses = [subprocess.call(command, cwd=kit, env=environment) for command in commands]
    return int(any(statuses))


sys.exit(main())
