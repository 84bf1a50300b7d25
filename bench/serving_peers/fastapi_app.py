"""A hand-written server at its best: no validation, no thread pool, and the fastest JSON."""

import io
import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response
from PIL import Image

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(os.environ["THREADS"])
session = onnxruntime.InferenceSession(os.environ["NETWORK"], options)
LABELS = json.loads(Path(os.environ["LABELS"]).read_text())
INPUT = session.get_inputs()[0].name
STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
SCALE, BIAS = 1 / (255 * STD), -np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1) / STD
app = FastAPI()


def prepared(file: bytes) -> np.ndarray:
    """As timm does for this model, but resizing only what the crop keeps."""
    image = Image.open(io.BytesIO(file))
    image = image if image.mode == "RGB" else image.convert("RGB")
    side = min(image.size) * 224 / 256
    left, top = (image.width - side) / 2, (image.height - side) / 2
    image = image.resize((224, 224), Image.Resampling.BICUBIC, (left, top, left + side, top + side))
    pixels = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
    pixels *= SCALE
    pixels += BIAS
    return pixels[None]


@app.post("/v1/models/m:predict")
async def predict(request: Request) -> Response:
    logits = session.run(None, {INPUT: prepared(await request.body())})[0][0]
    scores = np.exp(logits - logits.max())
    scores /= scores.sum()
    best = sorted(np.argpartition(scores, -5)[-5:].tolist(), key=lambda i: -scores[i])
    classes = [{"id": i, "label": LABELS[i], "score": float(scores[i])} for i in best]
    return Response(orjson.dumps({"classes": classes}), media_type="application/json")


@app.post("/v2/models/m/infer")
async def infer(request: Request) -> Response:
    (given,) = orjson.loads(await request.body())["inputs"]
    (y,) = session.run(None, {INPUT: np.array(given["data"], np.float32).reshape(given["shape"])})
    output = {"name": "y", "datatype": "FP32", "shape": y.shape, "data": y.ravel().tolist()}
    return Response(orjson.dumps({"outputs": [output]}), media_type="application/json")
