"""Long runs: result files, progress, interruption and memory."""

import json
import os
import pty
import random
import re
import signal
import subprocess
import time

import pytest
from helpers import BLUE, BUILD, GREEN, RED, color_classifier, command, encoded, noise

NATIVE = BUILD / "bin/inferry"


@pytest.fixture
def model(tmp_path):
    return color_classifier(tmp_path / "model")


def photo_folder(folder, count, file=None):
    """Hard links, so that many cost little."""
    folder.mkdir()
    originals = [folder.with_suffix(f".{i}") for i in range(3)]
    for original, color in zip(originals, (RED, GREEN, BLUE), strict=True):
        original.write_bytes(file or encoded(color))
    paths = [folder / f"picture-{i:06}.png" for i in range(count)]
    for i, path in enumerate(paths):
        os.link(originals[i % 3], path)
    return [str(path) for path in paths]


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def run(*arguments, **settings):
    return command("run", *arguments, program=NATIVE, **settings)


def test_kills_lose_tear_and_double_no_line(model, tmp_path):
    paths, out = photo_folder(tmp_path / "photos", 12_000), tmp_path / "results.jsonl"
    arguments = [model, tmp_path / "photos", "--out", out, "--resume"]
    chance = random.Random(0)
    for _ in range(5):
        size = out.stat().st_size if out.exists() else 0
        with subprocess.Popen([NATIVE, "run", *arguments]) as doomed:
            while doomed.poll() is None and not (out.exists() and out.stat().st_size > size + 9000):
                time.sleep(0.001)
            doomed.kill()
        os.truncate(out, out.stat().st_size - chance.randrange(300))
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (0, "")
    assert "kept the earlier results" in done.stderr
    lines = lines_of(out)
    assert [line["source"] for line in lines] == paths
    assert [line["classes"][0]["id"] for line in lines] == [i % 3 for i in range(len(paths))]


def test_resuming_after_the_folder_changed_or_was_typed_another_way(model, tmp_path):
    folder, out = tmp_path / "photos", tmp_path / "photos/results.jsonl"
    paths = photo_folder(folder, 5)
    (folder / os.fsdecode(b"\xff.png")).write_text("no picture")
    assert run(model, folder, "--out", out, errors="replace").returncode == 1
    before = out.read_bytes()
    os.rename(paths[2], folder / "a.png")
    done = run(model, "./photos/", "--out", out, "--resume", cwd=tmp_path)
    assert (done.returncode, "1 of 6 pictures failed" in done.stderr) == (1, True)
    assert "skipped" not in done.stderr
    assert out.read_bytes().startswith(before)
    assert [line["source"] for line in lines_of(out)[6:]] == ["./photos/a.png"]


@pytest.mark.parametrize("text", ["my notes", "my\nnotes\n", '{"a": 1}\n'])
def test_a_file_is_never_changed_unasked(text, model, tmp_path):
    (picture,), out = photo_folder(tmp_path / "photos", 1), tmp_path / "notes.txt"
    out.write_text(text)
    assert "--resume" in run(model, picture, "--out", out).stderr
    assert "line 1 is not a result" in run(model, picture, "--out", out, "--resume").stderr
    assert run("gone.onnx", picture, "--out", out, "--overwrite").returncode == 1
    assert out.read_text() == text
    assert run(model, picture, "--out", out, "--overwrite").returncode == 0
    assert [line["source"] for line in lines_of(out)] == [picture]


def test_a_failed_start_leaves_no_file_and_two_runs_cannot_share_one(model, tmp_path):
    out = tmp_path / "results.jsonl"
    assert run("gone.onnx", "a.png", "--out", out).returncode == 1
    assert not out.exists()
    (picture,) = photo_folder(tmp_path / "photos", 1)
    waiting = [NATIVE, "run", model, *[picture] * 200, "-", "--out", out]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as first:
        while not (out.exists() and out.stat().st_size):
            time.sleep(0.01)
        assert "another run" in run(model, picture, "--out", out, "--resume").stderr
        first.communicate(encoded(RED))
    assert len(lines_of(out)) == 201


@pytest.mark.parametrize("program", [NATIVE, "inferry"])
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_run(program, model, tmp_path):
    photo_folder(tmp_path / "photos", 20_000, encoded(noise(900, 900)))
    screen, terminal = pty.openpty()
    arguments = [program, "run", model, tmp_path / "photos", "--out", tmp_path / "out"]
    with subprocess.Popen(arguments, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\[#* +\] \d+ of 20000  [\d.]+/s  [\d:]+ left", shown):
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == -signal.SIGINT
    assert 0 < len(lines_of(tmp_path / "out")) < 20_000


@pytest.mark.parametrize("call", ["model(pictures)", "list(model.stream(pictures))"])
def test_ctrl_c_stops_a_python_call_and_the_model_goes_on(call, model):
    script = f"""
import itertools, os, signal, inferry
calls = itertools.count(1)
def postprocess(outputs, mapping):
    if next(calls) == 10:
        os.kill(os.getpid(), signal.SIGINT)
    return inferry.Result(embedding=outputs["y"].reshape([3]))
model = inferry.load({str(model)!r}, postprocess=postprocess)
pictures = [inferry.Tensor.zeros((300, 300, 3), "uint8")] * 50_000
try:
    {call}
except KeyboardInterrupt:
    print(next(calls) < 10_000, model(pictures[0]).width)
"""
    assert command("-c", script, program="python").stdout == "True 300\n"


def test_ten_times_the_files_take_no_more_memory(model, tmp_path):
    def peak_kibibytes(count):
        folder = tmp_path / f"photos{count}"
        paths, out = photo_folder(folder, count), folder.with_suffix(".jsonl")
        # Standard input comes last, and keeps the process there to be looked at.
        arguments = [NATIVE, "run", model, folder, *[paths[0]] * 100, "-", "--json"]
        with (
            out.open("w") as file,
            subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            ) as process,
        ):
            file.writelines(process.stdout.readline() for _ in paths)
            with open(f"/proc/{process.pid}/status") as status:
                peak = int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0])
            process.kill()
        assert [line["source"] for line in lines_of(out)] == paths
        return peak

    assert peak_kibibytes(100_000) < peak_kibibytes(10_000) + 2048


def test_bench(model, tmp_path):
    paths = photo_folder(tmp_path / "photos", 3)
    done = command("bench", model, *paths, "gone.png", "--seconds=0.2", "--json", program=NATIVE)
    figures = json.loads(done.stdout)
    assert (done.returncode, done.stderr.count("gone.png"), figures["pictures"]) == (1, 1, 3)
    latency = figures["alone"]["latency_ms"]
    assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"]
    assert min(figures["stream"]["per_second"], *figures["stream"]["stage_ms"].values()) > 0
    assert figures["peak_memory_bytes"] > 2**20
    assert "pictures a second" in command("bench", model, *paths, "--seconds=0").stdout
    assert "no picture could be used" in command("bench", model, "gone.png").stderr
