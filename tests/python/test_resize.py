"""Every filter against the library whose arithmetic it claims."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from helpers import as_bytes, assert_within, fails, noise
from hypothesis import example, given
from hypothesis import strategies as st
from references import FILTERS, resize_like, tolerance_of
from torchvision.transforms.v2 import functional

import inferry
from inferry import steps
from tools.extras import extra_packages

sides = st.one_of(st.integers(1, 12), st.integers(1, 300))
sizes = st.tuples(sides, sides)


@pytest.mark.parametrize(("like", "name"), FILTERS)
@given(source=sizes, target=sizes)
@example(source=(128, 96), target=(64, 48))
@example(source=(90, 120), target=(30, 30))
@example(source=(40, 60), target=(40, 17))
@example(source=(900, 4), target=(20, 9))
@example(source=(1500, 2100), target=(7, 224))
def test_resize_equals_its_library(like, name, source, target):
    pixels = noise(*source)
    actual = as_bytes([steps.resize(size=target, filter=name, like=like)], pixels)
    assert_within(actual, resize_like(like, name, pixels, target), tolerance_of(like, name))


@pytest.mark.parametrize(("like", "name"), FILTERS)
def test_overshoot_at_hard_edges_is_clamped_like_the_library(like, name):
    pixels = (noise(61, 47) > 127).astype(np.uint8) * 255
    for target in ((150, 131), (40, 33)):
        actual = as_bytes([steps.resize(size=target, filter=name, like=like)], pixels)
        assert_within(actual, resize_like(like, name, pixels, target), tolerance_of(like, name))


def test_pillow_13_changed_the_order_of_passes(tmp_path):
    cases = [
        ((300, 100), (64, 64)),
        ((100, 300), (64, 64)),
        ((80, 30), (64, 64)),
        ((1000, 400), (500, 200)),
    ]
    script = (
        "import sys, numpy as np; from PIL import Image;"
        "image = Image.fromarray(np.load(sys.argv[1]));"
        "np.save(sys.argv[1], image.resize((int(sys.argv[3]), int(sys.argv[2])), Image.BICUBIC))"
    )
    environment = {**os.environ, "PYTHONPATH": str(extra_packages("pillow==13.0.0"))}
    file = tmp_path / "pixels.npy"
    for source, target in cases:
        np.save(file, noise(*source))
        subprocess.run(
            [sys.executable, "-c", script, file, *map(str, target)], env=environment, check=True
        )
        actual = as_bytes(
            [steps.resize(size=target, filter="bicubic", like="pillow13")], noise(*source)
        )
        assert_within(actual, np.load(file))


def test_pillow_antialiases_and_opencv_does_not():
    stripes = np.tile(np.array([0, 0, 0, 255], np.uint8), (16, 4))
    assert as_bytes([steps.resize(size=4, like="pillow")], stripes)[0, :, 0].tolist() == [
        46,
        64,
        64,
        73,
    ]
    assert not as_bytes([steps.resize(size=4, like="opencv")], stripes).any()


@given(source=sizes, short=st.integers(12, 100), extra=st.integers(1, 100))
def test_short_side_with_a_cap_is_torchvisions(source, short, extra):
    pixels = noise(source[0] + 30, source[1] + 30)
    expected = functional.resize(
        torch.from_numpy(pixels).permute(2, 0, 1), [short], max_size=short + extra
    )
    actual = as_bytes([steps.resize(short=short, max=short + extra, like="torchvision")], pixels)
    assert_within(actual, expected.permute(1, 2, 0))


@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic", "area"])
@given(source=sizes, short=st.integers(8, 200))
@example(source=(144, 203), short=82)
@example(source=(9, 4), short=8)
@example(source=(8, 4), short=8)
def test_by_factor_samples_as_opencv_does_with_factors(name, source, short):
    pixels = noise(source[0] + 20, source[1] + 20)
    factor = short / min(pixels.shape[:2])
    code = {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "bicubic": cv2.INTER_CUBIC,
        "area": cv2.INTER_AREA,
    }[name]
    expected = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=code)
    step = steps.resize(short=short, round="nearest", by_factor=True, like="opencv", filter=name)
    actual = as_bytes([step], pixels)
    assert_within(actual[:-1, :-1], expected[:-1, :-1], tolerance_of("opencv", name))
    # The last row and column may be only partly covered, and then OpenCV rounds them its own way.
    assert_within(actual, expected, int(name != "nearest"))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"long": 100}, (67, 100)),
        ({"long": 100, "round": "down"}, (66, 100)),
        ({"fit": (50, 200)}, (50, 75)),
        ({"cover": (50, 150)}, (100, 150)),
        ({"long": 900, "only": "shrink"}, (200, 300)),
        ({"short": 100, "only": "enlarge"}, (200, 300)),
        ({"multiple": 32}, (224, 320)),
        ({"multiple": 32, "round_multiple": "down"}, (192, 288)),
        ({"max": 150}, (100, 150)),
        ({"long": 1}, (1, 1)),
    ],
)
def test_sizing_rules(settings, expected):
    assert as_bytes([steps.resize(**settings)], noise(200, 300)).shape[:2] == expected


def test_a_resize_past_the_limit_is_refused():
    with fails("limit_exceeded", "resized", "250000000"):
        inferry.Preprocess([steps.resize(short=256), steps.crop(size=224)])(noise(1, 4000))
