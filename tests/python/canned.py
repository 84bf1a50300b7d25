"""Model folders whose networks give the outputs that a test chooses."""

import json

import numpy as np
import onnx
from helpers import onnx_model
from onnx import TensorProto, helper

import inferry

SIDE = 64


def canned_folder(folder, config, steps=f"[resize: {{size: {SIDE}}}]", **outputs):
    """Each output is for one picture, without the batch. Lists become float32."""
    arrays = {
        name: np.asarray(value, getattr(value, "dtype", np.float32))[None]
        for name, value in outputs.items()
    }
    network = onnx_model(
        [helper.make_node("Identity", [f"{name}_value"], [name]) for name in arrays],
        {"x": (TensorProto.FLOAT, [1, 3, "height", "width"])},
        {
            name: (helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        },
        {f"{name}_value": array for name, array in arrays.items()},
    )
    folder.mkdir(exist_ok=True)
    onnx.save(network, folder / "model.onnx")
    (folder / "inferry.yaml").write_text(f"{config}\npreprocess: {steps}\n")
    return folder


def canned(folder, config, *steps, **outputs):
    return inferry.load(canned_folder(folder, config, *steps, **outputs), threads=1)


def strict_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)
