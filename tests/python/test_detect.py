"""What detectors do with given outputs: suppression, filters, coordinates and refusals."""

import numpy as np
import pytest
import torch
import torchvision
from canned import SIDE, canned, canned_folder, strict_json
from helpers import RED, command, encoded, fails, flat
from hypothesis import given, settings
from hypothesis import strategies as st

import inferry

ROWS = "task: detect\nlabels: [cat, dog, Sea Lion]\npostprocess: {head: rows}"
THREE = [[4, 4, 20, 20, 0.9, 0], [5, 5, 21, 21, 0.8, 0], [30, 30, 90, 50, 0.4, 2]]
SQUARE = flat(0, SIDE, SIDE)


def labels(result):
    return [found.label for found in result.objects]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 900),
    iou=st.floats(0.05, 0.95),
    agnostic=st.booleans(),
)
def test_suppression_is_torchvisions(tmp_path_factory, seed, count, iou, agnostic):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 40, (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(1, 24, (count, 2))]).astype(np.float32)
    scores = rng.permutation(3 * count).reshape(count, 3).astype(np.float32) / (3 * count)
    config = f"task: detect\npostprocess: {{head: boxes, background: false, agnostic: {agnostic}}}"
    model = canned(tmp_path_factory.mktemp("nms"), config, boxes=boxes, scores=scores)

    places, ids = torch.nonzero(torch.from_numpy(scores) > 0.3, as_tuple=True)
    own = torch.from_numpy(boxes)[places].double(), torch.from_numpy(scores)[places, ids].double()
    kept = torchvision.ops.batched_nms(*own, ids * (not agnostic), iou)[:300]
    found = model(SQUARE, score=0.3, iou=iou).objects
    assert [one.id for one in found] == ids[kept].tolist()
    assert np.allclose(np.reshape([one.box for one in found], (-1, 4)), own[0][kept])


def test_filters_of_a_call_override_the_models(tmp_path):
    model = inferry.load(canned_folder(tmp_path, ROWS, table=THREE), score=0.5)
    assert labels(model(SQUARE)) == ["cat", "cat"]
    assert labels(model(SQUARE, score=0.1)) == ["cat", "cat", "Sea Lion"]
    assert labels(model(SQUARE, iou=0.5)) == ["cat"]
    assert labels(model([SQUARE], max_objects=1)[0]) == ["cat"]
    for wanted in ("sea lion", 2, ["dog", "2"]):
        assert labels(next(model.stream([SQUARE], score=0, classes=wanted))) == ["Sea Lion"]


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"score": 50}, "score must be 0 to 1"),
        ({"iou": float("nan")}, "iou must be 0 to 1"),
        ({"max_objects": 0}, "at least 1"),
        ({"classes": "dgo"}, "dog"),
        ({"classes": 3}, "class '3'"),
        ({"classes": []}, "empty"),
    ],
)
def test_bad_filters_are_refused(filters, words, tmp_path):
    with fails("invalid_argument", words):
        canned(tmp_path, ROWS, table=THREE)(SQUARE, **filters)


def test_the_command_takes_the_filters(tmp_path):
    canned_folder(tmp_path, ROWS, table=THREE)
    (tmp_path / "a.png").write_bytes(encoded(SQUARE))
    flags = ["--json", "--score=0.1", "--iou=0.5", "--class=cat,sea lion"]
    answer = strict_json(command("run", tmp_path, tmp_path / "a.png", *flags).stdout)
    assert [found["label"] for found in answer["objects"]] == ["cat", "Sea Lion"]
    assert "nothing found" in command("run", tmp_path, tmp_path / "a.png", "--score=1").stdout


def test_boxes_are_clipped_pixels_of_the_original(tmp_path):
    result = canned(tmp_path, ROWS, table=THREE)(flat(0, 2 * SIDE, 4 * SIDE))
    assert [found.box for found in result.objects[::2]] == [[16, 8, 80, 40], [120, 60, 256, 100]]


def test_padding_is_undone_as_it_was_done(tmp_path):
    model = canned(tmp_path, ROWS, "[letterbox: {size: 1280}]", table=[[0, 373, 1280, 906, 1, 0]])
    assert model(flat(0, 1571, 3775)).objects[0].box == pytest.approx([0, 0, 3775, 1571], abs=1e-2)


def test_nothing_found_is_an_empty_list(tmp_path):
    result = canned(tmp_path, ROWS, table=np.zeros((5, 6), np.float32))(RED)
    assert result.to_dict() == {"width": 10, "height": 12, "objects": []}


def test_numbers_that_are_not_finite(tmp_path):
    spoiled = [*THREE[:1], [np.nan, 0, 9, 9, 0.9, 1], [0, 0, np.inf, 9, 0.9, 1]]
    assert len(strict_json(canned(tmp_path, ROWS, table=spoiled)(RED).to_json())["objects"]) == 1
    (result,) = canned(tmp_path, ROWS, table=np.full((5, 6), np.nan, np.float32))([RED])
    assert strict_json(result.to_json())["error"]["code"] == "engine_failure"


@pytest.mark.parametrize(
    ("head", "shapes", "words"),
    [
        ("yolo", [(9, 84)], "5 classes"),
        ("yolo", [(7,)], "[batch, 4 + classes, places]"),
        ("yolov5", [(84, 9)], "4 classes"),
        ("yolox", [(50, 8)], "[batch, 84, 5 + classes]"),
        ("rows", [(10, 7)], "[batch, objects, 6]"),
        ("boxes", [(10, 4), (11, 3)], "[batch, places, 4]"),
        ("boxes", [(10, 4), (10, 5)], "5 classes"),
        ("detr", [(10, 4), (10, 9)], "9 classes"),
        ("picodet", [(64, 3), (60, 32)], "strides"),
    ],
)
def test_outputs_that_do_not_fit_are_refused_with_their_shapes(head, shapes, words, tmp_path):
    outputs = {f"out{i}": np.zeros(shape, np.float32) for i, shape in enumerate(shapes)}
    with fails("invalid_model", words, *(list(np.r_[1, shape].tolist()) for shape in shapes)):
        canned(tmp_path, ROWS.replace("rows", head), **outputs)


def test_raw_outputs_come_with_the_way_back(tmp_path):
    folder = canned_folder(tmp_path, ROWS, table=THREE)
    result = inferry.load(folder, raw=True)(flat(0, 2 * SIDE, 4 * SIDE))
    assert np.array_equal(result.outputs["table"], np.float32([THREE]))
    assert result.mapping.to_original(4, 4) == (16, 8)
    assert strict_json(result.to_json())["outputs"]["table"]["shape"] == [1, 3, 6]


def test_a_users_postprocessor(tmp_path):
    def last_row(outputs, mapping):
        x1, y1, x2, y2, score, kind = outputs["table"].numpy()[0, -1].tolist()
        if mapping.original_size == (1, 1):
            raise ValueError("too small for me")
        box = *mapping.to_original(x1, y1), *mapping.to_original(x2, y2)
        return inferry.Result(objects=[inferry.Object(int(kind), score, box)])

    model = inferry.load(canned_folder(tmp_path, ROWS, table=THREE), postprocess=last_row)
    good, bad = model([flat(0, 2 * SIDE, 2 * SIDE), flat(0, 1, 1)])
    assert (labels(good), good.objects[0].box, good.width) == (
        ["Sea Lion"],
        [60, 60, 180, 100],
        128,
    )
    assert "too small for me" in str(bad.error)


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ([(7, 8400)], ["head: yolo}", "letterbox", "names.txt"]),
        ([(39, 8400), (32, 160, 160)], ["head: yolo}", "names.txt"]),
        ([(25200, 8)], ["head: yolov5}", "names.txt"]),
        ([(500, 3), (500, 4)], ["head: boxes}", "names.txt"]),
        ([(3, 16, 16)], ["task: segment", "names.txt"]),
        ([(1, 16, 16)], ["task: dense"]),
    ],
)
def test_init_drafts_a_config_that_loads(shapes, words, tmp_path):
    outputs = {f"out{i}": np.zeros(shape, np.float32) for i, shape in enumerate(shapes)}
    (canned_folder(tmp_path, "", **outputs) / "inferry.yaml").unlink()
    (tmp_path / "names.txt").write_text("a\nb\nc\n")
    draft = command("init", tmp_path / "model.onnx").stdout
    assert all(word in draft for word in words), draft
    assert inferry.load(tmp_path)(RED).width == 10


def test_inits_draft_for_yolox_finds_what_its_own_config_finds(data, photos, tmp_path):
    folder = data / "models/yolox_nano"
    for name in ("yolox_nano.onnx", "coco_classes.txt"):
        (tmp_path / name).write_bytes((folder / name).read_bytes())
    assert command("init", tmp_path / "yolox_nano.onnx").returncode == 0
    drafted, own = (inferry.load(path)(photos[0], score=0.6) for path in (tmp_path, folder))
    assert labels(drafted) == labels(own) == ["person"]
