"""From a folder of JPEG files to answers, at default settings."""

import json
import subprocess
import time
from pathlib import Path

import inferry
from bench import classifiers
from bench.classifiers import CORES
from bench.photos import data_folder, paths
from bench.runtime import MOBILENET, RESNET18
from bench.timing import Table, ratio


def folder() -> None:
    photos = paths("imagenet")
    model, peers = inferry.pull(MOBILENET), classifiers.Peers(MOBILENET)
    ways = {
        "Inferry": classifiers.ours(model),
        "The loop": peers.loop(model),
        "The loop, a process for each core": peers.loop_per_core(model),
        "timm with a DataLoader": peers.timm(),
    }
    seconds = classifiers.race(ways, photos, rounds=8)
    expected = ways["Inferry"][0](photos)
    table = Table(MOBILENET, "", "Pictures a second", "Inferry over it", "The same top class")
    for name, forms in ways.items():
        same = sum(map(int.__eq__, forms[0](photos), expected))
        table.row(name, len(photos) / seconds[name], ratio(seconds[name], seconds["Inferry"]), same)


def _first_line_ms(*command: str | Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        assert process.stdout.readline()
        elapsed = time.perf_counter() - start
        process.kill()
    return 1e3 * elapsed


def overheads() -> None:
    photos = data_folder() / "imagenet/images"
    table = Table(
        "The cores' time in the stages, and milliseconds until a folder's first answer",
        *("model", "busy", "loading", "first answer"),
    )
    for name in (MOBILENET, RESNET18):
        model = inferry.pull(name)
        bench = ["inferry", "bench", model, photos, "--json", "--seconds=2"]
        runs = [json.loads(subprocess.check_output(bench)) for _ in range(3)]
        stream = max((run["stream"] for run in runs), key=lambda each: each["per_second"])
        work_ms = stream["stage_ms"]["preprocess"] + stream["stage_ms"]["network"]
        first = min(_first_line_ms("inferry", "run", model, photos, "--json") for _ in range(5))
        busy = work_ms * stream["per_second"] / (1e3 * CORES)
        table.row(name, f"{busy:.1%}", min(run["load_ms"] for run in runs), first)
