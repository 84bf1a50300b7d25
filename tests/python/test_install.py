"""The CMake package, installed and then moved, and a build with every part left out."""

import os
import shutil
import sys
from pathlib import Path

import onnxruntime
import pytest
from helpers import BUILD, CAT, ROOT, bare_environment, command
from serving import Server


def cmake(*arguments, **settings):
    done = command(*arguments, program=shutil.which("cmake"), **settings)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    cmake("--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def bare():
    (engine,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    return {**bare_environment(), "INFERRY_ONNXRUNTIME_LIBRARY": str(engine)}


def test_the_package_needs_nothing_of_where_it_was_built(package, bare):
    linked = command(*package.glob("lib*/*.so"), *package.glob("bin/*"), program="ldd", env=bare)
    assert f"{package}/" in linked.stdout
    for absent in ("not found", sys.prefix, str(ROOT)):
        assert absent not in linked.stdout
    for file in package.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()


@pytest.mark.parametrize("example", ["classify", "classify_c"])
def test_the_examples_build_against_it(example, package, bare, resnet18, tmp_path):
    source = shutil.copytree(ROOT / "examples" / example, tmp_path / "source")
    cmake("-S", source, "-B", tmp_path, "-GNinja", env={**os.environ, "CMAKE_PREFIX_PATH": package})
    cmake("--build", tmp_path)
    assert "Egyptian cat" in command(resnet18, CAT, program=tmp_path / "classify", env=bare).stdout
    failed = command("nowhere", CAT, program=tmp_path / "classify", env=bare)
    assert (failed.returncode, "nowhere" in failed.stderr) == (1, True)


def test_its_command_serves(package, bare, resnet18):
    with Server(f"m={resnet18}", program=package / "bin/inferry", env=bare) as server:
        _, answer = server.fetch("/v1/models/m:predict", CAT.read_bytes())
    assert answer["classes"][0]["label"] == "Egyptian cat"


def test_no_library_is_taken_from_the_working_folder(tmp_path):
    for name in ("libinferry.so", "libjpeg.so.8"):
        (tmp_path / name).write_text("not a library")
    for program in (BUILD / "bin/inferry", "inferry"):
        assert command("--version", program=program, cwd=tmp_path).returncode == 0


def test_every_optional_part_can_be_left_out(resnet18):
    # Beside the other builds, where it finds their objects in the compiler's cache.
    folder = BUILD.with_name("least")
    shutil.rmtree(folder, ignore_errors=True)
    parts = ("SERVER", "ONNXRUNTIME", "OPENVINO", "PYTHON", "TESTS")
    without_cuda = {**os.environ, "INFERRY_CUDA_TOOLKIT": ""}
    options = [f"-DINFERRY_{part}=OFF" for part in parts]
    cmake("-S", ROOT, "--preset=release", "-B", folder, *options, env=without_cuda)
    cmake("--build", folder)
    assert {file.name for file in folder.glob("lib/*.so")} == {
        "libinferry.so",
        "libinferry_text.so",
    }
    for arguments, cause in (
        (["run", resnet18, CAT], "no engine"),
        (["serve", resnet18], "server"),
    ):
        done = command(*arguments, program=folder / "bin/inferry")
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
