"""The GPU path where there is no GPU: its refusals, and its tests on the simulated one."""

import os
from pathlib import Path

import onnxruntime
import pytest
from helpers import BUILD, ROOT, color_classifier, command, fails

import inferry


def test_the_gpu_path_on_the_simulated_gpu(tmp_path):
    simulated = BUILD / "tests/simulated"
    stand_in = simulated / "libsimulated_onnxruntime.so"
    (tmp_path / "tensorrt_libs").mkdir()
    for name in ("libnvinfer.so.10", "libnvonnxparser.so.10"):
        (tmp_path / "tensorrt_libs" / name).symlink_to(stand_in)
    (real,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    environment = {
        **os.environ,
        "PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}",
        "INFERRY_PLUGIN_PATH": str(simulated),
        "INFERRY_ONNXRUNTIME_LIBRARY": str(stand_in),
        "REAL_ONNXRUNTIME_LIBRARY": str(real),
    }
    # torch cannot share the simulated GPU's memory.
    suites = ["tests/gpu", "tests/simulated", "--ignore=tests/gpu/test_gpu_sharing.py"]
    done = command("-q", "--tb=short", *suites, program="pytest", cwd=ROOT, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout


@pytest.mark.skipif(bool(inferry.gpus()), reason="there is a GPU")
def test_asking_for_a_gpu_says_what_is_missing(tmp_path):
    is_built = (BUILD / "lib/libinferry_cuda.so").exists()
    missing = "NVIDIA's driver" if is_built else "built without its CUDA plug-in"
    for ask in (
        lambda: inferry.Tensor([1.0]).to("cuda"),
        lambda: inferry.Preprocess([], device="cuda"),
        lambda: inferry.load(color_classifier(tmp_path), device="cuda"),
    ):
        with fails("engine_unavailable", "cannot use cuda:0", missing):
            ask()
    with fails("engine_unavailable", "install onnxruntime-gpu"):
        inferry.load(tmp_path, engine="tensorrt", device="cuda")
    assert "tensorrt" not in inferry.engines()
