"""Steps in any order, and what they say of the picture's geometry."""

import cv2
import numpy as np
import pytest
from helpers import RED, as_bytes, assert_within, fails, noise
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from references import FILTERS, center_crop, grey_like, resize_like, tolerance_of

import inferry
from inferry import steps

sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))
colors = st.tuples(*[st.integers(0, 255)] * 3)
EXACT_FILTERS = [pair for pair in FILTERS if tolerance_of(*pair) == 0]
ALIGNMENTS = [
    "top_left",
    "top",
    "top_right",
    "left",
    "center",
    "right",
    "bottom_left",
    "bottom",
    "bottom_right",
]


def padded(pixels, size, align, fill):
    room = [max(wanted - side, 0) for wanted, side in zip(size, pixels.shape, strict=False)]
    row, column = divmod(ALIGNMENTS.index(align), 3)
    top, left = room[0] * row // 2, room[1] * column // 2
    pixels = np.ascontiguousarray(pixels)
    return cv2.copyMakeBorder(
        pixels, top, room[0] - top, left, room[1] - left, cv2.BORDER_CONSTANT, value=fill
    )


def draw_step(draw, pixels):
    """A step, and the picture after the real library has done it."""
    kind = draw(st.sampled_from(["resize", "resize", "center", "box", "pad", "stride", "square"]))
    size = draw(sizes)
    if kind == "resize":
        like, name = draw(st.sampled_from(EXACT_FILTERS))
        return steps.resize(size=size, filter=name, like=like), resize_like(
            like, name, np.ascontiguousarray(pixels), size
        )
    if kind == "center":
        return steps.crop(size=size), center_crop(pixels, size)
    if kind == "box":
        left, top = (
            draw(st.integers(-5, pixels.shape[1] - 1)),
            draw(st.integers(-5, pixels.shape[0] - 1)),
        )
        box = (left, top, left + size[1] + 5, top + size[0] + 5)
        return steps.crop(box=box), np.asarray(Image.fromarray(pixels).crop(box))
    align, fill = draw(st.sampled_from(ALIGNMENTS)), draw(colors)
    rule = {"size": size}
    if kind == "stride":
        rule = {"stride": size[0]}
        size = [-(-side // size[0]) * size[0] for side in pixels.shape[:2]]
    elif kind == "square":
        rule = {"square": True}
        size = [max(pixels.shape[:2])] * 2
    return steps.pad(**rule, align=align, fill=fill), padded(pixels, size, align, fill)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@given(data=st.data())
def test_any_chain_equals_its_steps_one_by_one(dtype, layout, data):
    pixels = original = noise(*data.draw(sizes))
    chain = []
    if data.draw(st.booleans()):
        chain, pixels = [steps.color("bgr")], np.ascontiguousarray(pixels[..., ::-1])
    for _ in range(data.draw(st.integers(0, 4))):
        step, pixels = draw_step(data.draw, pixels)
        chain.append(step)
    if dtype != "uint8":
        mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        chain += [steps.scale(1 / 255), steps.normalize(mean, std)]
        pixels = (pixels / 255 - mean) / std
        size, fill = data.draw(sizes), (0, -1, 0.5)
        chain.append(steps.pad(size=size, align="center", fill=fill))
        pixels = padded(pixels, size, "center", fill)

    try:
        batch = inferry.Preprocess(chain, dtype=dtype, layout=layout)(original)
    except inferry.Error as error:
        assume("leaves nothing" not in str(error))
        raise
    assert batch.dtype == dtype
    expected = pixels if layout == "nhwc" else pixels.transpose(2, 0, 1)
    assert_within(batch.numpy()[0], expected, {"float32": 1e-5, "float16": 1e-3, "uint8": 0}[dtype])


@pytest.mark.parametrize("like", ["pillow", "torchvision", "opencv"])
def test_grey_equals_its_library(like):
    pixels = noise(500, 501)
    grey = grey_like(like, pixels)
    assert_within(as_bytes([steps.color("grey", like)], pixels)[..., 0], grey)
    resize = steps.resize(size=(40, 50))
    before = as_bytes([steps.color("grey", like), resize], pixels)[..., 0]
    assert_within(before, resize_like("pillow", "bilinear", grey, (40, 50)))
    after = as_bytes([resize, steps.color("grey", like), steps.color("rgb")], pixels)
    assert_within(after, np.dstack([grey_like(like, as_bytes([resize], pixels))] * 3))


def test_channel_order():
    assert inferry.Preprocess([])(RED).numpy()[0, :, 0, 0].tolist() == [255, 0, 0]
    assert inferry.Preprocess([steps.color("bgr")])(RED).numpy()[0, :, 0, 0].tolist() == [0, 0, 255]
    late = [steps.normalize(mean=(1, 2, 3)), steps.color("bgr")]
    assert inferry.Preprocess(late)(RED).numpy()[0, :, 0, 0].tolist() == [-3, -2, 254]


@pytest.mark.parametrize("border", ["constant", "replicate"])
@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
@given(
    source=sizes, target=sizes, seed=st.integers(0, 10_000), perspective=st.booleans(), fill=colors
)
def test_warps_are_within_a_level_of_opencv(name, border, source, target, seed, perspective, fill):
    random = np.random.default_rng(seed)
    matrix = cv2.getRotationMatrix2D(
        (source[1] / 2, source[0] / 2), random.uniform(0, 360), random.uniform(0.3, 3)
    )
    warp = cv2.warpAffine
    if perspective:
        matrix, warp = (
            np.vstack([matrix, [*random.uniform(-1e-3, 1e-3, 2), 1]]),
            cv2.warpPerspective,
        )
    pixels = noise(*source)
    expected = warp(
        pixels,
        matrix,
        target[::-1],
        flags=cv2.INTER_LINEAR if name == "bilinear" else cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_CONSTANT if border == "constant" else cv2.BORDER_REPLICATE,
        borderValue=fill,
    )
    assert_within(
        as_bytes([steps.warp(matrix, target, filter=name, border=border, fill=fill)], pixels),
        expected,
        1,
    )


def test_a_nearest_warp_picks_opencvs_pixels():
    pixels, matrix = noise(80, 90), cv2.getRotationMatrix2D((45, 40), 17, 1.13)
    expected = cv2.warpAffine(pixels, matrix, (70, 60), flags=cv2.INTER_NEAREST)
    assert_within(as_bytes([steps.warp(matrix, (60, 70), filter="nearest")], pixels), expected)


def test_a_warp_between_other_steps():
    pixels, matrix = noise(200, 150), np.array([[0.9, 0.2, 3], [-0.2, 0.9, 11]])
    chain = [steps.resize(size=(90, 80)), steps.warp(matrix, (70, 70)), steps.crop(size=20)]
    warped = cv2.warpAffine(resize_like("pillow", "bilinear", pixels, (90, 80)), matrix, (70, 70))
    assert_within(as_bytes(chain, pixels), center_crop(warped, (20, 20)), 1)


def test_letterbox_rounds_alike_on_the_way_in_and_back():
    batch = inferry.Preprocess([steps.letterbox(1280)])(np.zeros((1571, 3775, 3), np.uint8))
    (mapping,) = batch.mappings
    assert mapping.content == (0, 373, 1280, 373 + 533)
    assert batch.numpy()[0, 0, [372, 373, 905, 906], 0].tolist() == [114, 0, 0, 114]
    assert mapping.to_original(0, 373) == pytest.approx((0, 0))
    assert mapping.to_original(1280, 906) == pytest.approx((3775, 1571))
    assert mapping.to_output(3775, 1571) == pytest.approx((1280, 906))


def test_the_mapping_follows_a_spot_through_every_kind_of_step():
    pixels = np.zeros((300, 400, 3), np.uint8)
    pixels[140:150, 210:220] = 255
    turn = cv2.getRotationMatrix2D((100, 80), 25, 1.2)
    chain = [
        steps.crop(box=(20, 30, 380, 280)),
        steps.resize(short=160),
        steps.warp(turn, (170, 230)),
        steps.letterbox(256, fill=0),
    ]
    batch = inferry.Preprocess(chain)(pixels)
    weights = batch.numpy()[0, 0]
    y, x = (np.average(index, weights=weights) + 0.5 for index in np.indices(weights.shape))
    assert batch.mappings[0].to_original(x, y) == pytest.approx((215, 145), abs=0.1)


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ([{"resise": {"size": 4}}], ["resise", "did you mean 'resize'"]),
        ([steps.resize()], ["exactly one"]),
        ([steps.resize(size=4, short=4)], ["exactly one"]),
        ([steps.resize(size=0)], ["1 to"]),
        ([steps.resize(size=4, filter="area", like="torchvision")], ["no area filter"]),
        ([steps.scale(0.5), steps.resize(size=4)], ["before normalize"]),
        ([steps.normalize(std=0)], ["std"]),
        ([steps.normalize(mean=(1, 2))], ["2 values", "3 channels"]),
        ([steps.pad(size=4, fill=300)], ["0 to 255"]),
        ([steps.pad(batch=True), steps.crop(size=4)], ["pad to the batch"]),
        ([steps.warp([[1, 2, 0], [2, 4, 0]], 4)], ["no inverse"]),
    ],
)
def test_a_chain_that_makes_no_sense_is_refused(chain, words):
    with fails("invalid_config", *words):
        inferry.Preprocess(chain)


def test_a_box_outside_the_picture_is_an_error():
    with fails("invalid_picture", "leaves nothing"):
        as_bytes([steps.crop(box=(50, 50, 60, 60))], noise(20, 20))
