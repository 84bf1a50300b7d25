"""The wheel that ./dev wheel wrote, in a virtual environment with nothing else."""

import re
import subprocess
import sys
import zipfile

import pytest
from helpers import CAT, ROOT, bare_environment
from PIL import Image
from serving import Server


@pytest.fixture(scope="module")
def wheel():
    (file,) = (ROOT / "dist").glob("*.whl")
    return file


def test_the_wheel_is_small_and_has_its_notices(wheel):
    assert wheel.stat().st_size < 30_000_000
    assert "abi3-manylinux" in wheel.name
    archive = zipfile.ZipFile(wheel)
    notices = archive.read(
        next(name for name in archive.namelist() if name.endswith("/NOTICE"))
    ).decode()
    bundled = [
        re.match("lib(absl|[^-.]*)", name.split("/")[1])[0]
        for name in archive.namelist()
        if name.startswith("inferry.libs/lib")
    ]
    assert bundled
    assert [name for name in bundled if name not in notices] == []
    assert any("licenses/bundled/libjpeg-turbo/" in name for name in archive.namelist())


def test_the_wheel_runs_a_model_without_the_development_environment(wheel, resnet18, tmp_path):
    environment = bare_environment(tmp_path / "bare/bin")

    def run(*arguments):
        return subprocess.run(
            arguments, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    run(sys.executable, "-m", "venv", "bare")
    run("pip", "install", "--quiet", wheel)
    assert "Egyptian cat" in run("inferry", "run", resnet18, CAT)
    assert run("python", "-c", "import inferry; print(*inferry.engines())") == "onnxruntime\n"

    run("inferry", "run", resnet18, CAT, "--draw", "drawn")
    # The legend's white text shows that the plug-in found its font.
    assert Image.open(tmp_path / "drawn/chelsea.png").convert("L").getextrema()[1] > 240

    with Server(f"m={resnet18}", program=tmp_path / "bare/bin/inferry", env=environment) as server:
        _, answer = server.fetch("/v1/models/m:predict", CAT.read_bytes())
        assert answer["classes"][0]["label"] == "Egyptian cat"
        assert server.metric("nv_inference_request_success") == 1
        assert server.client("grpc").is_model_ready("m")

    # This Python brings libraries of its own, which could hide one that the wheel lacks.
    (package,) = tmp_path.glob("bare/lib/*/site-packages/inferry")
    linked = run("ldd", *package.rglob("*.so"))
    assert "not found" not in linked
    assert sys.prefix not in linked
    (engine,) = package.parent.glob("onnxruntime/capi/libonnxruntime.so*")
    environment["INFERRY_ONNXRUNTIME_LIBRARY"] = str(engine)
    assert "Egyptian cat" in run(package / "bin/inferry", "run", resnet18, CAT)
