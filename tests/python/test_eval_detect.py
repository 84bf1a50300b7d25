"""The figures are held to pycocotools, run in its usual way on the whole data set at once."""

import copy
import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import command, fails
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import inferry

WIDTH, HEIGHT = 320, 240
LABELS = ["person", "dining table", "airplane"]
COCO_IDS = [1, 67, 5]
FIGURES = ["map", "map50", "map75", "map_small", "map_medium", "map_large"]


class Scripted(inferry.Model):
    """Finds the objects that it was given for each picture's name."""

    task = "detect"
    labels = LABELS

    def __init__(self, objects):
        self.objects = objects

    def stream(self, pictures, **filters):
        for picture in pictures:
            error = None if picture.exists() else inferry.Error(f"{picture} is gone", "not_found")
            answer = {"objects": self.objects.get(picture.stem, [])}
            yield SimpleNamespace(
                source=picture, width=WIDTH, height=HEIGHT, error=error, to_dict=answer.copy
            )


def triangle(x, y, width, height):
    return [x, y, x + width, y, x, y + height]


def runs(polygon):
    return coco_masks.frPyObjects([polygon], HEIGHT, WIDTH)[0]


def made_up(folder, seed, crowds=True):
    """COCO JSON for a few empty files, and guesses that are near its objects or far from them."""
    random = np.random.default_rng(seed)
    (folder / "images").mkdir()
    images, annotations, found = [], [], {}
    for image in range(6):
        (folder / f"images/{image}.jpg").touch()
        images.append({"id": image, "file_name": f"{image}.jpg", "width": WIDTH, "height": HEIGHT})
        found[str(image)] = []
        for _ in range(random.integers(0, 8)):
            label = int(random.integers(3))
            box = np.r_[
                random.uniform(10, 60, 2), random.uniform(8, 170) * random.uniform(0.8, 1, 2)
            ]
            points = box[:2] + random.random((17, 2)) * box[2:]
            seen = random.integers(0, 3, 17) * (random.random() > 0.2)
            is_crowd = crowds and random.random() < 0.15
            shape = runs(triangle(*box))
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": COCO_IDS[label],
                    "bbox": box.tolist(),
                    "area": box[2] * box[3],
                    "iscrowd": int(is_crowd),
                    "segmentation": shape | {"counts": shape["counts"].decode()}
                    if is_crowd
                    else [triangle(*box)],
                    "keypoints": np.c_[points, seen].ravel().tolist(),
                    "num_keypoints": int((seen > 0).sum()),
                }
            )
            # Some pictures pass COCO's limit of 100 for a class, and many scores are equal.
            for _ in range(random.choice([0, 1, 2, 3, 110], p=[0.1, 0.4, 0.25, 0.2, 0.05])):
                spread = random.uniform(0, 0.12) * box[2]
                near = np.abs(box + random.normal(0, spread, 4))
                guess = {
                    "id": label if random.random() < 0.8 else int(random.integers(3)),
                    "score": round(random.random(), 1),
                    "box": [*near[:2], *near[:2] + near[2:]],
                    "mask": runs(triangle(*near)),
                    "keypoints": np.c_[random.normal(points, spread), np.ones(17)].tolist(),
                }
                found[str(image)].append(guess)
    names = ["Person", "dining_table", "aeroplane"]
    categories = [{"id": each, "name": name} for each, name in zip(COCO_IDS, names, strict=True)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))
    return content, found


def reference(content, found, ids, kind="bbox"):
    def shape_of(guess):
        x1, y1, x2, y2 = guess["box"]
        if kind == "bbox":
            return {"bbox": [x1, y1, x2 - x1, y2 - y1]}
        if kind == "segm":
            return {"segmentation": guess["mask"]}
        return {"keypoints": np.ravel(guess["keypoints"]).tolist()}

    truth = COCO()
    truth.dataset = copy.deepcopy(content)
    truth.createIndex()
    guesses = [
        {"image_id": int(image), "category_id": ids[guess["id"]], "score": guess["score"]}
        | shape_of(guess)
        for image, objects in found.items()
        for guess in objects
    ]
    evaluator = COCOeval(truth, truth.loadRes(guesses), kind)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    names = [name for name in FIGURES if kind != "keypoints" or name != "map_small"]
    figures = dict(zip(names, evaluator.stats, strict=False))
    figures["recall"] = evaluator.stats[5 if kind == "keypoints" else 8]
    prefix = {"bbox": "", "segm": "mask_", "keypoints": "keypoint_"}[kind]
    return {prefix + name: value if value >= 0 else None for name, value in figures.items()}


def write_yolo(folder, content, numbers, form=" ".join):
    (folder / "labels").mkdir(exist_ok=True)
    (folder / "classes.txt").write_text("\n".join(reversed(LABELS)))
    for image in content["images"]:
        rows = [
            form([str(2 - COCO_IDS.index(each["category_id"])), *map(str, numbers(each))]) + "\n"
            for each in content["annotations"]
            if each["image_id"] == image["id"]
        ]
        (folder / f"labels/{image['id']}.txt").write_text("".join(rows))


def yolo_box(annotation):
    x, y, width, height = annotation["bbox"]
    return [(x + width / 2) / WIDTH, (y + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT]


@pytest.mark.parametrize("seed", range(6))
def test_boxes_masks_and_keypoints_from_coco_json(tmp_path, seed):
    content, found = made_up(tmp_path, seed)
    expected = {}
    for kind in ("bbox", "segm", "keypoints"):
        expected |= reference(content, found, COCO_IDS, kind)
    evaluation = inferry.evaluate(Scripted(found), tmp_path / "labels.json")
    assert evaluation.metrics == pytest.approx(expected, abs=1e-12)
    assert all(0 < expected[name] < 1 for name in ("map", "mask_map", "keypoint_map"))
    assert np.mean([row["ap"] for row in evaluation.classes]) == pytest.approx(expected["map"])


@pytest.mark.parametrize(
    ("kind", "figure", "numbers"),
    [
        ("bbox", "map", yolo_box),
        ("segm", "mask_map", lambda each: np.divide(each["segmentation"][0], [WIDTH, HEIGHT] * 3)),
        (
            "keypoints",
            "keypoint_map",
            lambda each: [*yolo_box(each), *np.divide(each["keypoints"], [WIDTH, HEIGHT, 1] * 17)],
        ),
    ],
)
def test_yolo_text(tmp_path, kind, figure, numbers):
    content, found = made_up(tmp_path, 7, crowds=False)
    write_yolo(tmp_path, content, numbers)
    for annotation in content["annotations"]:
        annotation["area"] *= 0.53 if kind == "keypoints" else 1
    (tmp_path / "set.yaml").write_text(f"val: images\nnames: {LABELS[::-1]}")
    expected = reference(content, found, COCO_IDS, kind)[figure]
    for dataset in (tmp_path, tmp_path / "images", tmp_path / "labels", tmp_path / "set.yaml"):
        metrics = inferry.evaluate(Scripted(found), dataset).metrics
        assert metrics[figure] == pytest.approx(expected, abs=1e-9)
        assert ("mask_map" in metrics, "keypoint_map" in metrics) == (
            kind == "segm",
            kind == "keypoints",
        )


def test_yolo_text_as_people_save_it(tmp_path):
    content, found = made_up(tmp_path, 8, crowds=False)
    write_yolo(tmp_path, content, yolo_box)
    clean = inferry.evaluate(Scripted(found), tmp_path)
    for form in (", ".join, "\t".join, lambda words: "\ufeff" + "  ".join(words) + " \r\n\r"):
        write_yolo(tmp_path, content, yolo_box, form)
        assert inferry.evaluate(Scripted(found), tmp_path) == clean
    (tmp_path / "titled.txt").write_text("\n".join(["My classes", *reversed(LABELS)]))
    with fails("invalid_argument", "'My classes', looks like a title"):
        inferry.evaluate(Scripted(found), tmp_path, names=tmp_path / "titled.txt")
    for text, words in (
        ("0 160 120 30 30", "fractions of the picture"),
        ("0 0.5 0.5 nan 0.1", "fractions of the picture"),
        ("0 0,5 0,5 0,1 0,1", "with a point"),
        ("0 0.5 0.5 0.1 0.1 0.93", "got 6 numbers"),
        ("person 0.5 0.5 0.1 0.1", "a class id first"),
        ("3 0.5 0.5 0.1 0.1", "past the 3 names"),
    ):
        (tmp_path / "labels/0.txt").write_text(f"\n{text}")
        with fails("invalid_argument", "0.txt, line 2", words):
            inferry.evaluate(Scripted(found), tmp_path)


def test_the_objects_of_a_lost_or_resized_picture_count_as_missed(tmp_path):
    content, found = made_up(tmp_path, 1, crowds=False)
    (tmp_path / "images/1.jpg").unlink()
    expected = reference(content, found | {"1": []}, COCO_IDS)["map"]
    assert expected < reference(content, found, COCO_IDS)["map"]
    write_yolo(tmp_path, content, yolo_box)
    for dataset in (tmp_path / "labels.json", tmp_path):
        evaluation = inferry.evaluate(Scripted(found), dataset)
        assert (evaluation.pictures, len(evaluation.failures)) == (6, 1)
        assert evaluation.metrics["map"] == pytest.approx(expected)

    content["images"][0]["width"] = 640
    (tmp_path / "labels.json").write_text(json.dumps(content))
    failure = inferry.evaluate(Scripted(found), tmp_path / "labels.json").failures[0]
    assert "is 320 x 240, but its labels are for 640 x 240" in failure["message"]


def test_classes_that_do_not_match(tmp_path):
    content, found = made_up(tmp_path, 2)
    file, model = tmp_path / "labels.json", Scripted(found)
    whole = inferry.evaluate(model, file)
    content["categories"][0]["name"] = "pedestrian"
    file.write_text(json.dumps(content))
    evaluation = inferry.evaluate(model, file)
    assert (evaluation.classes[0]["ap"], evaluation.classes[1:]) == (0, whole.classes[1:])
    assert "count as missed: pedestrian" in evaluation.notes[0]
    assert inferry.evaluate(model, file, class_map={"pedestrian": "person"}) == whole
    only = inferry.evaluate(model, file, class_map={1: 0, "*": "ignore"})
    assert only.metrics["map"] == pytest.approx(whole.classes[0]["ap"])

    model.labels = []
    with fails("invalid_argument", "do not count from 0", "--map"):
        inferry.evaluate(model, file)
    assert inferry.evaluate(model, file, class_map={1: 0, 67: 1, 5: 2}).metrics == whole.metrics


def test_a_model_that_finds_nothing_scores_zero(tmp_path):
    made_up(tmp_path, 3)
    metrics = inferry.evaluate(Scripted({}), tmp_path).metrics
    assert (metrics["map"], metrics["recall"], "mask_map" in metrics) == (0, 0, False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"bbox": [1, 2, 3]}, "annotations[0]"),
        ({"bbox": [1, 2, 3, None]}, "expected numbers"),
        ({"image_id": 99}, "not listed"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [5, 5]}}, "do not add up"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "0a2"}}, "do not add up"),
        ({"segmentation": {"size": [9, 9], "counts": "0a2"}}, "has the size [9, 9]"),
    ],
)
def test_damaged_coco_json_is_refused(tmp_path, change, words):
    content, found = made_up(tmp_path, 4)
    content["annotations"][0] |= change
    (tmp_path / "labels.json").write_text(json.dumps(content))
    with fails("invalid_argument", words):
        inferry.evaluate(Scripted(found), tmp_path)


def test_yolox_on_coco(data):
    model = inferry.load(data / "models/yolox_nano", score=0.001)
    images, annotations, found = [], [], {}
    for result in model(sorted((data / "coco/images").iterdir())):
        stem = result.source[-16:-4]
        images.append({"id": int(stem)})
        found[stem] = result.to_dict()["objects"]
        for line in (data / f"coco/labels/{stem}.txt").read_text().splitlines():
            category, *numbers = map(float, line.split())
            x, y, width, height = np.multiply(numbers, [result.width, result.height] * 2)
            box = {"bbox": [x - width / 2, y - height / 2, width, height], "area": width * height}
            ids = {"id": len(annotations) + 1, "image_id": int(stem), "category_id": int(category)}
            annotations.append(box | ids | {"iscrowd": 0})
    categories = [{"id": each} for each in range(80)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    done = command("eval", data / "models/yolox_nano", data / "coco", "--json")
    metrics = json.loads(done.stdout)["metrics"]
    assert metrics == pytest.approx(reference(content, found, range(80)), abs=1e-3)
    assert metrics["map"] > 0.25
