"""Segmentation, dense maps, embeddings and masks, from given outputs."""

import base64
import io

import numpy as np
import pytest
import torch
from canned import SIDE, canned, strict_json
from helpers import RED, fails, flat
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

import inferry

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
sides = st.tuples(st.integers(1, 90), st.integers(1, 90))
seeds = st.integers(0, 2**32)


def resized(maps, size, mode="bilinear"):
    return torch.nn.functional.interpolate(torch.from_numpy(maps)[None], size, mode=mode)[0].numpy()


@settings(max_examples=60)
@given(seed=seeds, classes=st.sampled_from([2, 5, 21, 300]), side=st.integers(2, 40), size=sides)
def test_classes_are_the_best_of_torchs_resized_scores(tmp_path_factory, seed, classes, side, size):
    logits = np.random.default_rng(seed).normal(size=(classes, side, side)).astype(np.float32)
    model = canned(tmp_path_factory.mktemp("segment"), "task: segment", logits=logits)
    result = model(flat(0, *size))
    scores, ids = resized(logits, size), result.mask.numpy()
    assert (np.take_along_axis(scores, ids[None], 0)[0] > scores.max(0) - 1e-4).all()
    segments = strict_json(result.to_json())["segments"]
    assert [segment["id"] for segment in segments] == np.unique(ids).tolist()
    for segment in segments[:5]:
        assert np.array_equal(coco_mask.decode(segment["mask"]), ids == segment["id"])


@given(seed=seeds, size=sides, share=st.sampled_from([0, 0.02, 0.5, 1]))
def test_run_lengths_are_pycocotools(seed, size, share):
    pixels = np.random.default_rng(seed).random(size) < share
    mask, expected = inferry.Mask(pixels), coco_mask.encode(np.asfortranarray(pixels))
    assert mask.to_dict() == {"size": list(size), "counts": expected["counts"].decode()}
    assert mask.area == pixels.sum()
    assert np.array_equal(mask, pixels)


def test_padding_is_left_out_of_a_mask(tmp_path):
    ids = np.full((SIDE, SIDE), 9)
    ids[16:48] = np.arange(SIDE) // 32
    model = canned(tmp_path, "task: segment", f"[letterbox: {{size: {SIDE}}}]", ids=ids)
    result = model(flat(0, 100, 200), classes=1)
    assert np.array_equal(result.mask, np.tile(np.arange(200) // 100, (100, 1)))
    assert [(segment.label, segment.mask.area) for segment in result.segments] == [("1", 10_000)]


def test_one_channel_must_say_whether_it_is_a_logit(tmp_path):
    scores = np.float32([[[0.2, 0.7], [-1, 0.2]]])
    with fails("invalid_config", "postprocess.activation"):
        canned(tmp_path, "task: segment", y=scores)
    for activation, ids in (("none", [[0, 1], [0, 0]]), ("sigmoid", [[1, 1], [0, 1]])):
        config = f"task: segment\npostprocess: {{activation: {activation}}}"
        assert canned(tmp_path, config, y=scores)(flat(0, 2, 2)).mask.numpy().tolist() == ids


def test_a_real_segmenter_with_channels_last(data, photos):
    folder = data / "models/deeplabv3_257"
    result = inferry.load(folder)(photos[0])
    (logits,) = inferry.load(folder, raw=True)(photos[0]).outputs.values()
    expected = resized(logits.numpy()[0].transpose(2, 0, 1).copy(), (512, 512)).argmax(0)
    assert (result.mask.numpy() == expected).mean() > 0.9999
    person = 15
    assert (expected == person).mean() > 0.3


@settings(max_examples=60)
@given(
    seed=seeds, side=st.integers(2, 40), size=sides, mode=st.sampled_from(["bilinear", "bicubic"])
)
def test_a_dense_map_is_torchs_and_survives_json(tmp_path_factory, seed, side, size, mode):
    depth = np.random.default_rng(seed).uniform(-3, 50, (1, side, side)).astype(np.float32)
    config = f"task: dense\npostprocess: {{filter: {mode}}}"
    result = canned(tmp_path_factory.mktemp("dense"), config, y=depth)(flat(0, *size))
    expected = resized(depth, size, mode)[0]
    assert np.abs(result.map.numpy() - expected).max() < 2e-3
    stored = strict_json(result.to_json())["map"]
    low, high = stored["range"]
    levels = np.asarray(Image.open(io.BytesIO(base64.b64decode(stored["png"]))))
    assert np.abs(low + levels / 65535 * (high - low) - expected).max() < 3e-3


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("task", "shape"),
    [("classify", (4,)), ("segment", (3, 4, 4)), ("dense", (4, 4)), ("embed", (8,))],
)
def test_numbers_that_are_not_finite_leave_json_valid(task, shape, value, tmp_path):
    output = np.ones(shape, np.float32)
    output.flat[0] = value
    (result,) = canned(tmp_path, f"task: {task}", y=output)([RED])
    assert strict_json(result.to_json())["width"] == 10
    assert result.error or task == "dense" or (task, value) == ("segment", np.inf)
    raw = strict_json(inferry.load(tmp_path, raw=True)(RED).to_json())
    assert raw["outputs"]["y"]["data"][:2] == [None, 1]


@pytest.mark.parametrize(
    ("task", "shape", "words"),
    [
        ("segment\nlabels: [a, b]", (3, 8, 8), "3 classes"),
        ("segment", (8,), "[batch, height, width]"),
        ("dense", (3, 8, 8), "one channel"),
        ("embed", (2, 2, 2, 2), "[batch, size]"),
    ],
)
def test_outputs_that_do_not_fit_are_refused_with_their_shapes(task, shape, words, tmp_path):
    with fails("invalid_model", words, [1, *shape]):
        canned(tmp_path, f"task: {task}", y=np.zeros(shape, np.float32))


@pytest.mark.parametrize(
    ("settings", "output", "expected"),
    [
        ("{}", [[3, 4], [5, 0]], [3, 4]),
        ("{normalize: true}", [[3, 4], [5, 0]], [0.6, 0.8]),
        ("{pool: mean}", [[3, 4], [5, 0]], [4, 2]),
        ("{}", [[[1, 3]], [[0, 8]]], [2, 4]),
        ("{normalize: true}", [0, 0], [0, 0]),
    ],
)
def test_embeddings_are_pooled_and_normalised(settings, output, expected, tmp_path):
    model = canned(tmp_path, f"task: embed\npostprocess: {settings}", y=output)
    assert model(RED).embedding == pytest.approx(expected)
