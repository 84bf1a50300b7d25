"""Quantising and judging are real here. Most tests replace the clock, so that no timing decides."""

import json
import shutil

import numpy as np
import onnx
import pytest
from helpers import BUILD, color_classifier, command, fails, onnx_model
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import inferry
from inferry._tune_agreement import COMPARISONS
from inferry._tune_speed import Track

NAMES = ("red", "green", "blue")
LAYERS = 6


def speed_of(attempt):
    precision = {"float32": 1, "bfloat16": 1.5, "int8": 3 - 0.3 * len(attempt.float_layers)}
    engine = 1.2 if attempt.engine == "openvino" else 1
    batch = 1.1 if attempt.batch_size == 4 else 1
    return 100 * precision[attempt.precision] * engine * batch


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(Track, "race", lambda _, *all_: [speed_of(each.attempt) for each in all_])


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A folder for each class. That colour leads in the top half, and the next in the bottom."""
    folder, random = tmp_path_factory.mktemp("dataset"), np.random.default_rng(0)
    for index in range(48):
        pixels = random.integers(60, 100, (16, 16, 3), np.uint8)
        pixels[:8, :, index % 3] += 150
        pixels[8:, :, (index + 1) % 3] += 70
        (folder / NAMES[index % 3]).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / NAMES[index % 3] / f"{index}.png")
    return folder


@pytest.fixture(scope="module")
def unlabelled(dataset):
    return sorted(dataset.rglob("*.png"))


def network(folder, touchy=(), task="classify"):
    """Layers that pass the colours on. A touchy one's input has a fourth channel so large that 8
    bits leave nothing of the others."""
    nodes, weights = [], {}
    for layer in range(LAYERS):
        rows = 4 if layer + 1 < LAYERS else 1 if task == "dense" else 3
        kernel = np.eye(rows, 4 if layer else 3, dtype=np.float32)
        kernel[3:] = 0
        weights[f"w{layer}"] = kernel[..., None, None]
        weights[f"b{layer}"] = np.float32([0, 0, 0, 1000 * (layer + 1 in touchy)])[:rows]
        inputs = [f"x{layer}", f"w{layer}", f"b{layer}"]
        nodes.append(helper.make_node("Conv", inputs, [f"x{layer + 1}"], f"layer{layer}"))
    output, shape = f"x{LAYERS}", ["batch", rows, 8, 8]
    if task in ("classify", "embed"):
        nodes.append(helper.make_node("ReduceMean", [output], ["y"], axes=[2, 3], keepdims=0))
        output, shape = "y", shape[:2]
    inputs = {"x0": (TensorProto.FLOAT, ["batch", 3, 8, 8])}
    model = onnx_model(nodes, inputs, {output: (TensorProto.FLOAT, shape)}, weights, opset=11)
    config = color_classifier(folder) / "inferry.yaml"
    config.write_text(config.read_text().replace("classify", task))
    onnx.save(model, folder / "model.onnx")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def int8_weights(file):
    tensors = onnx.load(file).graph.initializer
    return [
        numpy_helper.to_array(t) for t in tensors if t.data_type == TensorProto.INT8 and t.dims[1:]
    ]


def test_it_stores_what_it_chose_in_a_folder_that_stands_alone(
    tmp_path, dataset, unlabelled, clock
):
    model, out = network(tmp_path / "model"), tmp_path / "out"
    before = contents(model)
    tuning = inferry.tune(model, dataset, out, threads=2)
    assert contents(model) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "out"]
    assert (tuning.calibrated_on, tuning.judged_on) == (12, 36)
    assert tuning.chosen.metrics == tuning.attempts[0].metrics == {"top1": 1}
    runtime = "runtime: {engine: openvino, threads: 2, batch_size: 4, precision: int8}"
    assert runtime in (out / "inferry.yaml").read_text()
    assert json.loads((out / "tuning.json").read_text()) == tuning.to_dict()

    weights = int8_weights(out / "model.onnx")
    assert len(weights) == LAYERS - 1
    # Two products with inputs of 255 must fit in 16 bits.
    assert 2 * 255 * max(int(np.abs(each).max()) for each in weights) < 2**15

    shutil.rmtree(model)
    moved = out.rename(tmp_path / "moved")
    done = command("run", moved, *unlabelled, "--json", program=BUILD / "bin/inferry")
    answers = [json.loads(line)["classes"][0]["label"] for line in done.stdout.splitlines()]
    assert answers == [path.parent.name for path in unlabelled]

    again = inferry.tune(moved, dataset, tmp_path / "again")
    assert again.attempts[0].precision == "int8"
    assert "Did not try int8: the model is quantised already." in again.notes


@pytest.mark.parametrize(
    ("engine", "kept"), [("openvino", ["layer3"]), ("onnxruntime", ["layer2", "layer3"])]
)
def test_a_sensitive_layer_stays_in_float(tmp_path, unlabelled, clock, engine, kept):
    model = network(tmp_path / "model", touchy=[3])
    tuning = inferry.tune(model, unlabelled, tmp_path / "out", engine=engine)
    assert tuning.attempts[1].agreement < 0.9
    assert (tuning.chosen.precision, tuning.chosen.agreement) == ("int8", 1)
    assert sorted(tuning.chosen.float_layers) == kept
    assert len(int8_weights(tmp_path / "out/model.onnx")) == LAYERS - 1 - len(kept)


def test_biases_make_up_for_rounded_weights(tmp_path, unlabelled, clock):
    file = network(tmp_path / "model", task="embed") / "model.onnx"
    model = onnx.load(file)
    # Beside a weight of 1 these round to 0.
    last = np.eye(3, 4, dtype=np.float32) + np.float32(0.007) * (1 - np.eye(3, 4, dtype=np.float32))
    model.graph.initializer[-2].CopyFrom(numpy_helper.from_array(last[..., None, None], "w5"))
    onnx.save(model, file)
    assert inferry.tune(file, unlabelled, tmp_path / "out").chosen.precision == "int8"
    before, after = (
        np.mean([result.embedding for result in inferry.load(folder)(unlabelled)])
        for folder in (file, tmp_path / "out")
    )
    assert abs(after - before) < 0.2 * (2 * 0.007 * before)


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_model_that_int8_harms_stays_in_float32(tmp_path, dataset, unlabelled, clock, has_labels):
    model = network(tmp_path / "model", touchy=range(LAYERS))
    pictures = dataset if has_labels else unlabelled
    tuning = inferry.tune(model, pictures, tmp_path / "out", engine="onnxruntime")
    assert tuning.chosen.precision == "float32"
    assert (tmp_path / "out/model.onnx").read_bytes() == (model / "model.onnx").read_bytes()
    assert "Refused int8: on onnxruntime, it changes " in str(tuning)
    assert ("top1 falls from 1.000 to 0.3" in str(tuning)) == has_labels


def test_labels_alone_can_refuse_int8(tmp_path, dataset, clock):
    model = network(tmp_path / "model", touchy=range(LAYERS))
    for name, loss, precision in (("strict", 0.01, "float32"), ("lax", 1, "int8")):
        tuning = inferry.tune(
            model, dataset, tmp_path / name, engine="onnxruntime", agreement=0, max_loss=loss
        )
        assert tuning.chosen.precision == precision


@pytest.mark.parametrize("task", ["segment", "dense", "embed"])
def test_other_tasks(tmp_path, unlabelled, clock, task):
    for touchy, precision in (((), "int8"), (range(LAYERS), "float32")):
        model, out = network(tmp_path / "model", touchy, task), tmp_path / precision
        assert (
            inferry.tune(model, unlabelled, out, engine="onnxruntime").chosen.precision == precision
        )
        assert inferry.load(out)(unlabelled[0]).task == task


def test_a_chain_and_a_text_reader_take_their_parts_along(tmp_path, data, clock):
    models = data / "models"
    configs = {
        "coco/images": {"detect": models / "yolox_nano", "classify": network(tmp_path / "part")},
        "text": {
            "task": "ocr",
            "detect": models / "ppocrv3_det_ch/model.onnx",
            "orient": models / "ppocr_v2_cls",
            "recognize": models / "ppocr_v2_rec_en",
            "labels": models / "ppocr_v2_rec_en/en_dict.txt",
        },
    }
    for number, (photos, config) in enumerate(configs.items()):
        model, out = tmp_path / f"model{number}", tmp_path / f"out{number}"
        model.mkdir()
        (model / "inferry.yaml").write_text("".join(f"{k}: {v}\n" for k, v in config.items()))
        pictures = sorted((data / photos).glob("*.jpg"))[1:3]
        inferry.tune(
            model, pictures, out, engine="onnxruntime", precisions=["float32"], goal="latency"
        )
        assert str(data) not in (out / "inferry.yaml").read_text()
        # The engine and the threads decide the last digit of a score.
        same = {"engine": "onnxruntime", "threads": 1}
        expected = [result.to_dict() for result in inferry.load(model, **same)(pictures)]
        assert any(result.get("objects") or result.get("lines") for result in expected)
        assert [result.to_dict() for result in inferry.load(out, **same)(pictures)] == expected


def test_objects_and_lines_agree_only_in_class_place_and_score():
    def agreement(task, first, second):
        comparison, field = COMPARISONS[task], "objects" if task == "detect" else "lines"
        digests = (comparison.digest(inferry.Result(**{field: each})) for each in (first, second))
        return comparison.match(*digests)[:2]

    def thing(class_id=0, score=0.9, left=0, mask=3, point=50):
        pixels = inferry.Mask(np.tri(8, k=mask))
        return inferry.Object(
            class_id, score, [left, 0, left + 100, 100], mask=pixels, keypoints=[[point, 50, 1]]
        )

    assert agreement("detect", [thing()], [thing(score=0.85, left=4), thing(1, 0.2)]) == (1, 1)
    assert agreement("detect", [thing()], []) == (0, 0.5)
    for other in (thing(1), thing(score=0.5), thing(left=30), thing(mask=-3), thing(point=70)):
        assert agreement("detect", [thing()], [other]) == (0, 1)
    one, other = (inferry.TextLine(text, 0.9, [[0, 0], [9, 0], [9, 3], [0, 3]]) for text in "1l")
    assert agreement("ocr", [one], [one]) == (1, 1)
    assert agreement("ocr", [one], [other]) == (0, 1)


def test_too_few_distinct_pictures_lower_no_precision(tmp_path, unlabelled, clock):
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    pictures = [*unlabelled[:8] * 10, tmp_path / "broken.jpg"]
    tuning = inferry.tune(network(tmp_path / "model"), pictures, tmp_path / "out")
    assert tuning.chosen.precision == "float32"
    assert "the pictures give 6 answers to judge by" in str(tuning)
    assert "broken.jpg" in tuning.notes[0]


def test_labels_that_are_not_the_models_own_are_not_trusted(tmp_path, dataset, clock):
    shifted = dict(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
    model = network(tmp_path / "model")
    tuning = inferry.tune(model, dataset, tmp_path / "out", class_map=shifted, precisions="float32")
    assert tuning.chosen.metrics == {}
    assert "0.97" in tuning.rule


def test_bfloat16_is_tried_only_when_asked_for(tmp_path, dataset, clock):
    inferry.tune(network(tmp_path / "model"), dataset, tmp_path / "out", precisions=["bfloat16"])
    assert "precision: bfloat16" in inferry.load(tmp_path / "out").to_yaml()


def test_weights_beside_the_network_are_copied(tmp_path, unlabelled, clock):
    file = network(tmp_path / "model") / "model.onnx"
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="w", size_threshold=0)
    inferry.tune(file, unlabelled[:4], tmp_path / "out")
    shutil.rmtree(file.parent)
    assert inferry.load(tmp_path / "out")(unlabelled[0]).classes[0].label == "blue"


def test_the_command_on_the_real_clock(tmp_path, dataset, unlabelled):
    table = tmp_path / "labels.csv"
    table.write_text("".join(f"{p.relative_to(dataset)},{p.parent.name}\n" for p in unlabelled))
    model, out = network(tmp_path / "model"), tmp_path / "out"
    arguments = ["tune", model, dataset, "--labels", table, "--out", out, "--engine=onnxruntime"]
    done = command(*arguments, "--for=latency", "--threads=1")
    assert done.returncode == 0, done.stderr
    heading, *rows = (line.split() for line in done.stdout.splitlines()[:3])
    assert heading == [
        "engine",
        "precision",
        "threads",
        "streams",
        "batch",
        "ms",
        "agreement",
        "top1",
    ]
    assert [row[1] for row in rows] == ["float32", "int8"]
    assert all(float(row[5]) > 0 and row[6:8] == ["1.000", "1.000"] for row in rows)

    before = contents(out)
    assert "exists and is not an empty folder" in command(*arguments).stderr
    assert contents(out) == before
    assert "inferry[tune]" in command(*arguments, program=BUILD / "bin/inferry").stderr


def test_a_failure_leaves_nothing_behind(tmp_path, unlabelled):
    model, out = network(tmp_path / "model"), tmp_path / "out"
    with fails("not_found", "absent"):
        inferry.tune(model, tmp_path / "absent", out)
    with fails("invalid_picture", "labels.txt"):
        inferry.tune(model, model / "labels.txt", out)
    with fails("invalid_argument", "inside"):
        inferry.tune(model, unlabelled, model / "out")
    for mistake in ({"goal": "speed"}, {"precisions": ["int4"]}, {"agreement": 97}):
        with fails("invalid_argument"):
            inferry.tune(model, unlabelled, out, **mistake)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
