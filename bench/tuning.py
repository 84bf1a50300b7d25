"""What `inferry tune` gains, from JPEG files to answers on every core."""

import tempfile
from pathlib import Path

import numpy as np

import inferry
from bench import classifiers
from bench.photos import data_folder, paths
from bench.runtime import MOBILENET
from bench.timing import Table, ratio

_NAME = "timm/resnet50.a1_in1k"
_TIMED = 64


def tuned() -> None:
    """Every other photo tunes, and the rest measure."""
    labels = data_folder() / "imagenet/labels.tsv"
    rows = (line.split("\t") for line in labels.read_text().splitlines())
    truths = {row[0]: int(row[1]) for row in rows}
    files = paths("imagenet")
    seen, unseen = files[::2], files[1::2]
    original, peers = inferry.pull(_NAME), classifiers.Peers(_NAME)
    with tempfile.TemporaryDirectory() as scratch:
        best, its_own = Path(scratch, "best"), Path(scratch, "onnxruntime")
        print(inferry.tune(original, seen, best, labels=labels))
        inferry.tune(original, seen, its_own, labels=labels, engine="onnxruntime")
        ways = {
            "Inferry, tuned": classifiers.ours(best),
            "Inferry, float32": classifiers.ours(original),
            "The loop, float32": peers.loop(original),
            "The loop on each core, float32": peers.loop_per_core(original),
            "timm with a DataLoader": peers.timm()[:2],
            "The loop, the same int8 file": peers.loop(best),
            "The loop, int8 tuned for ONNX Runtime": peers.loop(its_own),
            "The loop on each core, that int8": peers.loop_per_core(its_own),
        }
        seconds = classifiers.race(ways, unseen[:_TIMED], rounds=3)
        table = Table(
            f"{_NAME}, on {len(unseen)} photos that tuning never saw",
            *("", "Pictures a second", "Tuned over it", "Top-1 right", "Top-1 as in float32"),
        )
        answers = {name: np.array(forms[0](unseen)) for name, forms in ways.items()}
        for name, ids in answers.items():
            right = sum(ids == [truths[path.name] for path in unseen])
            gain = ratio(seconds[name], seconds["Inferry, tuned"])
            same = sum(ids == answers["Inferry, float32"])
            table.row(name, _TIMED / seconds[name], gain, right, same)


def harmed() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tuning = inferry.tune(MOBILENET, data_folder() / "imagenet", Path(scratch, "out"))
        print(f"\n### {MOBILENET}\n\n{tuning}")
