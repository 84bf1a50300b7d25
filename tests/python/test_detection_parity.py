"""Detectors give the objects that their own libraries give."""

import json
import os
import shutil
import time

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from helpers import BUILD, command, onnx_model
from onnx import TensorProto, helper
from originals import apart, definitions, paddle_models, ultralytics_models
from parity import assert_same_answers

import inferry
from tools.extras import extra_packages

# The architecture, and Ultralytics' settings to export and to predict.
ULTRALYTICS = {
    "v5u": ("yolov5n", {}, {}),
    "v8 filtered": ("yolov8n", {"crowd": 400}, {"conf": 0.3, "iou": 0.4, "classes": [*range(40)]}),
    "11 dynamic and crowded": ("yolo11n", {"dynamic": True, "crowd": 1500}, {}),
    "11 with NMS": ("yolo11n", {"nms": True}, {}),
    "v10": ("yolov10n", {"nms": False}, {}),
    "11 masks": ("yolo11n-seg", {}, {}),
    "11 pose": ("yolo11n-pose", {}, {}),
    "11 rotated": ("yolo11n-obb", {"crowd": 400}, {"iou": 0.3}),
    "26 masks": ("yolo26n-seg", {"nms": False}, {}),
    "26 pose": ("yolo26n-pose", {"nms": False}, {}),
    "26 rotated": ("yolo26n-obb", {"nms": False}, {}),
    "RT-DETR": ("yolov8n-rtdetr", {}, {}),
}


@pytest.fixture(scope="module")
def ultralytics_answers(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("ultralytics")
    found = apart(ultralytics_models.answers, folder, list(ULTRALYTICS.values()), photos)
    return dict(zip(ULTRALYTICS, found, strict=True))


@pytest.mark.parametrize("name", ULTRALYTICS)
def test_ultralytics(name, ultralytics_answers, photos):
    file, expected = ultralytics_answers[name]
    filters = {key.replace("conf", "score"): value for key, value in ULTRALYTICS[name][2].items()}
    assert_same_answers(inferry.load(file, engine="onnxruntime")(photos, **filters), expected)


@pytest.mark.parametrize("name", ["11 masks", "11 pose", "11 rotated"])
def test_the_native_command_gives_the_same(name, ultralytics_answers, photos):
    file, expected = ultralytics_answers[name]
    flags = [f"--{key}={value}" for key, value in ULTRALYTICS[name][2].items()]
    done = command("run", file, *photos, "--json", *flags, program=BUILD / "bin/inferry")
    assert_same_answers(map(json.loads, done.stdout.splitlines()), expected)


@pytest.fixture(scope="module")
def paddle_answers(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("paddledetection")
    return folder, apart(paddle_models.answers, folder, photos)


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("nms", "paddle"),
        ("nms", "onnxruntime"),
        ("no_nms", "paddle"),
        ("no_postprocessing", "paddle"),
        ("picodet", "paddle"),
    ],
)
def test_paddledetection(name, engine, paddle_answers, photos):
    folder, expected = paddle_answers
    model = inferry.load(folder / name, engine=engine, batch_size=4)
    assert_same_answers(model(photos), expected[name])


def rows_as_objects(rows):
    return [{"id": int(kind), "score": score, "box": box} for *box, score, kind in rows.tolist()]


def test_yolox(data):
    root = (
        extra_packages("yolox==0.3.0", environment=os.environ | {"PIP_NO_BUILD_ISOLATION": "0"})
        / "yolox"
    )
    boxes = definitions(root / "utils/boxes.py", torch=torch, torchvision=torchvision)
    demo = definitions(root / "utils/demo_utils.py")
    augment = definitions(root / "data/data_augment.py")
    session = onnxruntime.InferenceSession(data / "models/yolox_nano/yolox_nano.onnx")

    def objects(path):
        pixels, ratio = augment.preproc(cv2.imread(str(path)), (416, 416))
        table = demo.demo_postprocess(session.run(None, {"images": pixels[None]})[0], (416, 416))
        (rows,) = boxes.postprocess(torch.from_numpy(table), 80, 0.3, 0.45)
        if rows is None:
            return []
        return rows_as_objects(
            torch.column_stack([rows[:, :4] / ratio, rows[:, 4] * rows[:, 5], rows[:, 6]])
        )

    paths = [*data.glob("coco/images/*"), *data.glob("frames/*.jpg"), *data.glob("camera/*.jpg")]
    model = inferry.load(data / "models/yolox_nano", engine="onnxruntime")
    assert_same_answers(model(paths), [objects(path) for path in paths])


def test_the_first_yolov5_repositorys_exports(tmp_path, photos):
    """Its network is a seeded convolution here, with the shape and metadata of such an export."""
    rng = np.random.default_rng(0)
    nodes = [
        helper.make_node("Conv", ["images", "weights"], ["sums"], strides=[16, 16]),
        helper.make_node("Add", ["sums", "bias"], ["maps"]),
        helper.make_node("Reshape", ["maps", "shape"], ["columns"]),
        helper.make_node("Transpose", ["columns"], ["logits"], perm=[0, 2, 1]),
        helper.make_node("Sigmoid", ["logits"], ["shares"]),
        helper.make_node("Mul", ["shares", "units"], ["output0"]),
    ]
    weights = {
        "weights": rng.normal(0, 0.1, (8, 3, 16, 16)).astype(np.float32),
        "bias": rng.normal(-1, 1, (8, 20, 20)).astype(np.float32),
        "shape": np.array([1, 8, 400]),
        "units": np.float32([320, 320, 60, 60, 1, 1, 1, 1]),
    }
    shapes = {"images": [1, 3, 320, 320]}, {"output0": [1, 400, 8]}
    ends = ({name: (TensorProto.FLOAT, shape) for name, shape in end.items()} for end in shapes)
    network = onnx_model(nodes, *ends, weights)
    helper.set_model_props(network, {"stride": "32", "names": "{0: 'a', 1: 'b', 2: 'c'}"})
    onnx.save(network, tmp_path / "best.onnx")

    root = extra_packages("yolov5==7.0.14") / "yolov5/utils"
    general = definitions(root / "general.py", torch=torch, torchvision=torchvision, time=time)
    letterbox = definitions(root / "augmentations.py").letterbox
    session = onnxruntime.InferenceSession(tmp_path / "best.onnx")

    def objects(path):
        pixels = cv2.imread(str(path))[..., ::-1]
        boxed = letterbox(pixels, 320, auto=False)[0].transpose(2, 0, 1)[None] / np.float32(255)
        (rows,) = general.non_max_suppression(
            torch.from_numpy(session.run(None, {"images": boxed})[0])
        )
        general.scale_boxes((320, 320), rows[:, :4], pixels.shape)
        return rows_as_objects(rows)

    results = inferry.load(tmp_path / "best.onnx", engine="onnxruntime")(photos)
    assert_same_answers(results, [objects(path) for path in photos])
    assert results[0].objects[0].label in "abc"


@pytest.mark.parametrize("labels", ["labels: voc-model-labels.txt", ""])
def test_a_plain_face_detector(labels, data, tmp_path):
    shutil.copytree(data / "models/ultraface_rfb_320", tmp_path, dirs_exist_ok=True)
    (tmp_path / "inferry.yaml").write_text(
        f"task: detect\n{labels}\npreprocess:\n"
        "  - resize: {size: [240, 320], like: opencv}\n  - normalize: {mean: 127, std: 128}\n"
        "postprocess: {score: 0.7, iou: 0.3}\n"
    )
    session = onnxruntime.InferenceSession(tmp_path / "version-RFB-320.onnx")

    def faces(path):
        pixels = cv2.imread(str(path))[..., ::-1]
        batch = (cv2.resize(pixels, (320, 240)).transpose(2, 0, 1)[None] - np.float32(127)) / 128
        scores, boxes = (
            torch.from_numpy(output[0]) for output in session.run(None, {"input": batch})
        )
        boxes, scores = boxes[scores[:, 1] > 0.7], scores[scores[:, 1] > 0.7, 1]
        kept = torchvision.ops.nms(boxes, scores, 0.3)
        boxes = boxes[kept] * torch.tensor(pixels.shape[1::-1] * 2)
        return rows_as_objects(torch.column_stack([boxes, scores[kept], torch.ones(len(kept))]))

    paths = sorted(data.glob("coco/images/*"))
    assert_same_answers(inferry.load(tmp_path)(paths), [faces(path) for path in paths])
