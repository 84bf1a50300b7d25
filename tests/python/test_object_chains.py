"""Detect, crop, and then classify or embed each object."""

import numpy as np
import pytest
from canned import SIDE, canned_folder
from helpers import color_classifier, fails, flat

import inferry

CORNERS = [[0, 0, 32, 32, 0.9, 0], [32, 0, 64, 32, 0.8, 0], [0, 32, 32, 64, 0.7, 0]]


@pytest.fixture
def chain(tmp_path):
    canned_folder(tmp_path / "finder", "task: detect\npostprocess: {head: rows}", table=CORNERS)
    color_classifier(tmp_path / "colors")

    def load(config, **options):
        (tmp_path / "inferry.yaml").write_text(f"task: detect\ndetect: finder\n{config}")
        return inferry.load(tmp_path, **options)

    return load


def quarters(order):
    colors = 255 * np.eye(3, dtype=np.uint8)[[*order, 0]].reshape(2, 2, 3)
    return colors.repeat(SIDE, 0).repeat(SIDE, 1)


@pytest.mark.parametrize("batch_size", [1, 4])
def test_each_object_gets_the_answer_for_its_own_crop(chain, batch_size):
    orders = np.random.default_rng(0).integers(0, 3, (40, 3)).tolist()
    model = chain("classify: colors\nembed: colors", batch_size=batch_size)
    for order, result in zip(orders, model.stream(map(quarters, orders)), strict=True):
        assert [found.classes[0].id for found in result.objects] == order
        assert np.allclose([found.embedding for found in result.objects], 10 * np.eye(3)[order])


def test_a_margin_widens_the_crop_but_not_the_box(chain):
    (found, *_) = chain("embed: colors\npostprocess: {margin: 1}")(quarters([0, 1, 2])).objects
    assert found.box == [0, 0, SIDE, SIDE]
    assert found.embedding == pytest.approx([5, 2.5, 2.5], abs=0.05)


def test_no_objects_and_bad_pictures(chain):
    empty, bad = chain("classify: colors")([flat(0), b"no picture"], score=0.95)
    assert (empty.objects, bad.error.code) == ([], "invalid_picture")


def test_a_part_of_the_wrong_kind_is_refused(chain):
    with fails("invalid_config", "its task is detect", "classify"):
        chain("classify: finder")


def test_real_crops_get_what_the_classifier_gives_them_alone(data, resnet18, photos, tmp_path):
    config = f"detect: {data}/models/yolox_nano\nclassify: timm/resnet18.a1_in1k\n"
    (tmp_path / "inferry.yaml").write_text(config)
    classifier, pixels = inferry.load(resnet18), inferry.decode(photos[2]).numpy()
    objects = inferry.load(tmp_path)(photos[2]).objects
    assert len(objects) > 1
    for found in objects:
        x1, y1, x2, y2 = map(round, found.box)
        alone = classifier(pixels[y1:y2, x1:x2]).classes[0]
        assert (found.classes[0].id, found.classes[0].score) == pytest.approx(
            (alone.id, alone.score), abs=1e-4
        )
