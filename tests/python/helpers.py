import io
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest
import skimage.data
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import inferry

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
CAT = Path(skimage.data.__file__).parent / "chelsea.png"


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), dtype=np.uint8)


def encoded(pixels, file_format="PNG", orientation=None, **settings):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation:
        settings["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    file = io.BytesIO()
    image.save(file, file_format, **settings)
    return file.getvalue()


def as_bytes(steps, picture, **options):
    """The picture after `steps`, as height x width x channels of uint8."""
    return inferry.Preprocess(steps, dtype="uint8", layout="nhwc", **options)(picture).numpy()[0]


def assert_within(actual, expected, tolerance=0):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(np.float64) - expected).max(initial=0) <= tolerance


@contextmanager
def fails(code, *words):
    with pytest.raises(inferry.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert str(word) in str(caught.value)


def command(*arguments, program="inferry", **settings):
    return subprocess.run(
        [program, *arguments], capture_output=True, text=True, check=False, timeout=600, **settings
    )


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
