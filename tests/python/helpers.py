import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import skimage.data
from basics import encoded, fails, noise  # noqa: F401
from onnx import TensorProto, helper, numpy_helper

import inferry

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
CAT = Path(skimage.data.__file__).parent / "chelsea.png"


def as_bytes(steps, picture, **options):
    """The picture after `steps`, as height x width x channels of uint8."""
    return inferry.Preprocess(steps, dtype="uint8", layout="nhwc", **options)(picture).numpy()[0]


def assert_within(actual, expected, tolerance=0):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(np.float64) - expected).max(initial=0) <= tolerance


def command(*arguments, program="inferry", **settings):
    return subprocess.run(
        [program, *arguments], capture_output=True, text=True, check=False, timeout=600, **settings
    )


def bare_environment(*folders):
    """The variables of a machine without the development environment."""
    hidden = ("PYTHON", "INFERRY", "CMAKE", "LD_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    return {**kept, "PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"])}


def onnx_model(nodes, inputs, outputs, weights=None, opset=18):
    """`inputs` and `outputs` map names to (element type, shape)."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
        [helper.make_tensor_value_info(name, *kind) for name, kind in outputs.items()],
        [
            numpy_helper.from_array(np.asarray(value), name)
            for name, value in (weights or {}).items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def color_classifier(folder, batch="batch", side="side", config="", labels=b"red\ngreen\nblue\n"):
    """A model folder whose three logits are ten times the mean of each channel."""
    nodes = [
        helper.make_node("ReduceMean", ["x", "axes"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "ten"], ["y"]),
    ]
    model = onnx_model(
        nodes,
        {"x": (TensorProto.FLOAT, [batch, 3, side, side])},
        {"y": (TensorProto.FLOAT, [batch, 3])},
        {"axes": np.array([2, 3]), "ten": np.float32(10)},
    )
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "labels.txt").write_bytes(labels)
    steps = config or "preprocess:\n  - resize: {size: [8, 8]}\n  - scale: 1/255\n"
    (folder / "inferry.yaml").write_text(f"task: classify\nlabels: labels.txt\n{steps}")
    return folder


def flat(color, height=12, width=10):
    return np.full((height, width, 3), color, np.uint8)


RED, GREEN, BLUE = flat((255, 0, 0)), flat((0, 255, 0)), flat((0, 0, 255))
