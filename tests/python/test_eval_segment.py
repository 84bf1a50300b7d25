import json

import numpy as np
import onnx
import pytest
from helpers import command, encoded, fails, onnx_model
from onnx import TensorProto, helper
from PIL import Image

import inferry


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Each pixel's class is its strongest channel."""
    folder = tmp_path_factory.mktemp("model")
    kind = (TensorProto.FLOAT, [1, 3, 20, 30])
    network = onnx_model([helper.make_node("Identity", ["x"], ["y"])], {"x": kind}, {"y": kind})
    onnx.save(network, folder / "model.onnx")
    (folder / "inferry.yaml").write_text("task: segment\nlabels: [red, green, blue]\n")
    return inferry.load(folder)


def write(folder, guesses, masks):
    for kind in ("images", "masks"):
        (folder / kind).mkdir(exist_ok=True)
    for number, (guess, mask) in enumerate(zip(guesses, masks, strict=True)):
        pixels = 255 * np.eye(3, dtype=np.uint8)[guess]
        (folder / f"images/{number}.bmp").write_bytes(encoded(pixels, "BMP"))
        (folder / f"masks/{number}.png").write_bytes(encoded(mask))


def made_up():
    random = np.random.default_rng(0)
    guesses = random.integers(0, 3, (4, 20, 30))
    others = random.choice([0, 1, 2, 255], guesses.shape)
    return guesses, np.where(random.random(guesses.shape) < 0.6, guesses, others).astype(np.uint8)


def reference(guesses, truths):
    guess, truth = (np.concatenate([np.ravel(x) for x in side]) for side in (guesses, truths))
    guess, truth = guess[truth != 255], truth[truth != 255]
    ious = [
        ((guess == each) & (truth == each)).sum() / ((guess == each) | (truth == each)).sum()
        for each in np.union1d(guess[guess >= 0], truth)
    ]
    return pytest.approx({"miou": np.mean(ious), "pixel_accuracy": (guess == truth).mean()})


def with_palette(mask):
    image = Image.fromarray(mask)
    image.putpalette(bytes(range(255, -1, -1)) * 3)
    return image


@pytest.mark.parametrize(
    "stored",
    [np.asarray, with_palette, np.uint16, lambda mask: np.dstack([mask] * 3)],
    ids=["grey", "palette", "16-bit", "grey as RGB"],
)
def test_masks_hold_class_ids(model, tmp_path, stored):
    guesses, truths = made_up()
    write(tmp_path, guesses, map(stored, truths))
    for dataset in (tmp_path, tmp_path / "masks"):
        assert inferry.evaluate(model, dataset).metrics == reference(guesses, truths)


def test_other_ids_need_names_or_a_map(model, tmp_path):
    guesses, truths = made_up()
    write(tmp_path, guesses, np.where(truths == 255, 0, 3 - truths).astype(np.uint8))
    with fails("invalid_argument", "0.png", "no class 3, only 0 to 2", "--map"):
        inferry.evaluate(model, tmp_path)
    (tmp_path / "names.txt").write_text("void\nBlue\nGreen\nRed\n")
    for options in (
        {"ignore": 0, "names": tmp_path / "names.txt"},
        {"class_map": {1: "blue", 2: 1, 3: "red", "*": "ignore"}},
    ):
        assert inferry.evaluate(model, tmp_path, **options).metrics == reference(guesses, truths)


def test_the_pixels_of_a_picture_that_fails_count_as_wrong(model, tmp_path):
    guesses, truths = made_up()
    write(tmp_path, guesses, truths)
    (tmp_path / "images/1.bmp").unlink()
    (tmp_path / "masks/3.png").rename(tmp_path / "3.png")
    guesses[1] = -1
    evaluation = inferry.evaluate(model, tmp_path)
    assert evaluation.metrics == reference(guesses[:3], truths[:3])
    assert [failure["code"] for failure in evaluation.failures] == ["not_found"]
    assert evaluation.notes == ["pictures without a mask, left out: 1"]


def test_masks_that_would_be_misread_are_refused(model, tmp_path):
    guesses = made_up()[0]
    write(tmp_path, guesses, np.uint8(255 * (guesses == 1)))
    with fails("invalid_argument", "only 0 and the ignored 255"):
        inferry.evaluate(model, tmp_path)
    assert inferry.evaluate(model, tmp_path, class_map={255: "green"}).classes[1]["iou"] == 1
    write(tmp_path, guesses, np.eye(3, dtype=np.uint8)[guesses])
    with fails("invalid_argument", "0.png: the mask has colours"):
        inferry.evaluate(model, tmp_path)
    (tmp_path / "masks/0.png").write_text("not a picture")
    with fails("invalid_argument", "0.png: cannot read the mask"):
        inferry.evaluate(model, tmp_path)


def test_deeplab_on_cocos_people(data, tmp_path):
    folder = data / "models/deeplabv3_257"
    model = inferry.load(folder)
    guesses, truths = [], []
    for file in sorted((data / "coco/masks").iterdir()):
        (tmp_path / file.name).symlink_to(file)
        guesses.append(model(data / f"coco/images/{file.stem}.jpg").mask.numpy())
        truths.append(np.where(np.asarray(Image.open(file)) == 1, 15, 0))
    (tmp_path / "map.txt").write_bytes(b"\xef\xbb\xbf1 = 15\r\n\r\n255 = 0\r\n")
    options = ["--images", data / "coco/images", "--map", tmp_path / "map.txt", "--map", "*=0"]
    printed = json.loads(command("eval", folder, tmp_path, *options, "--json").stdout)
    assert printed["metrics"] == reference(guesses, truths)
    assert next(row["iou"] for row in printed["classes"] if row["label"] == "15") > 0.5
