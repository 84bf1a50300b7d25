"""Each way to hand over a picture gives what its plain pixels give."""

import io

import cv2
import numpy as np
import pytest
import torch
from helpers import as_bytes, assert_within, encoded, fails, noise
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from references import FILTERS, as_viewed

import inferry
from inferry import _pictures, steps

CHAINS = [
    [],
    [steps.resize(short=24, filter="bicubic"), steps.crop(size=20)],
    [steps.crop(box=(3, 1, 30, 27)), steps.letterbox(40)],
    [steps.warp([[0.9, 0.1, 1], [-0.1, 0.9, 2]], 50)],
    [
        steps.pad(square=True),
        steps.color("grey"),
        steps.resize(size=9, filter="area", like="opencv"),
    ],
]


def assert_same_picture(picture, pixels):
    for chain in CHAINS:
        assert_within(as_bytes(chain, picture), as_bytes(chain, np.ascontiguousarray(pixels)))


VIEWS = {
    "window": lambda a: a[20:-20, 30:-3],
    "reversed channels": lambda a: a[..., ::-1],
    "mirrored": lambda a: a[::-1, ::-1],
    "every other": lambda a: a[::2, ::2],
    "transposed": lambda a: a.transpose(1, 0, 2),
    "planar": lambda a: np.ascontiguousarray(a.transpose(2, 0, 1)).transpose(1, 2, 0),
    "three of four": lambda a: np.dstack([a, a[..., 0]])[..., 1:],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "fortran": np.asfortranarray,
}


@pytest.mark.parametrize("view", VIEWS)
def test_strided_arrays(view):
    pixels = VIEWS[view](noise(90, 101))
    assert_same_picture(pixels, pixels)


def test_a_permuted_torch_tensor():
    planes = torch.from_numpy(noise(3, 50, 70))
    assert_same_picture(planes.permute(1, 2, 0), planes.numpy().transpose(1, 2, 0))


def test_named_pixel_formats():
    rgba = noise(40, 45, 4)
    rgba[:10, :, 3] = 255
    over_white = as_viewed(Image.fromarray(rgba))
    assert_same_picture(inferry.Picture(rgba[..., 2::-1].copy(), "bgr"), rgba[..., :3])
    assert_same_picture(rgba, over_white)
    assert_same_picture(rgba[:, ::-1], over_white[:, ::-1])
    assert_same_picture(inferry.Picture(rgba[..., [2, 1, 0, 3]].copy(), "bgra"), over_white)
    for grey in (rgba[..., 0].copy(), rgba[..., :1]):
        assert_same_picture(grey, rgba[..., [0, 0, 0]])


def test_every_level_and_opacity_blends_as_in_pillow():
    level, opacity = np.indices((256, 256), dtype=np.uint8)
    rgba = np.dstack([level, level, level, opacity])
    assert_within(inferry.decode(rgba), as_viewed(Image.fromarray(rgba)))


@pytest.mark.parametrize("name", ["nv12", "i420"])
@given(height=st.integers(1, 40), width=st.integers(1, 70))
def test_video_frames_convert_as_in_opencv(name, height, width):
    frame = noise(3 * height, 2 * width)[..., 0].copy()
    expected = cv2.cvtColor(
        frame, cv2.COLOR_YUV2RGB_NV12 if name == "nv12" else cv2.COLOR_YUV2RGB_I420
    )
    assert_within(inferry.decode(inferry.Picture(frame, name)), expected)
    if min(height, width) > 2:
        assert_same_picture(inferry.Picture(frame, name), expected)


def test_video_planes_with_padded_rows():
    y, uv = noise(40, 80)[..., 0].copy()[:, :60], noise(20, 80, seed=1)[..., 0].copy()[:, :60]
    expected = cv2.cvtColor(np.vstack([y, uv]), cv2.COLOR_YUV2RGB_NV12)
    assert_same_picture(inferry.Picture.from_planes(y, uv[:, ::2], uv[:, 1::2]), expected)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK", "YCbCr", "I;16"])
def test_pil_images(mode, shared, monkeypatch):
    if not shared:
        monkeypatch.setattr(_pictures, "_SHARED_PILLOW_VERSIONS", ())
    image = Image.fromarray(noise(50, 60, 4))
    image = (
        Image.fromarray(noise(50, 60, 2).view(np.uint16)[..., 0])
        if mode == "I;16"
        else image.convert(mode)
    )
    assert_same_picture(image, as_viewed(image))


def test_a_pil_image_in_several_blocks_is_not_copied():
    pixels = noise(2300, 2000)
    image = Image.fromarray(pixels)
    assert len(_pictures._strips(image)) > 1
    assert_same_picture(image, pixels)
    chain = [steps.crop(box=(5, 2000, 900, 2290)), steps.resize(size=64)]
    assert_within(as_bytes(chain, image), as_bytes(chain, pixels))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation(file_format, orientation):
    file = encoded(noise(45, 70), file_format, orientation)
    upright = as_viewed(Image.open(io.BytesIO(file)))
    assert upright.shape[:2] == ((70, 45) if orientation > 4 else (45, 70))
    assert_same_picture(file, upright)
    assert_same_picture(Image.open(io.BytesIO(file)), upright)


@pytest.mark.parametrize(("like", "name"), FILTERS)
@given(data=st.data())
def test_a_streamed_window_of_a_jpeg_equals_that_of_the_whole(like, name, data):
    number = lambda low, high: data.draw(st.integers(low, high))  # noqa: E731
    pixels = noise(number(1, 260), number(1, 260))
    pixels = pixels[..., 0] if number(0, 5) == 0 else pixels
    file = encoded(
        pixels,
        "JPEG",
        number(1, 8),
        subsampling=number(0, 2),
        progressive=number(0, 3) == 0,
        restart_marker_rows=number(0, 1),
    )
    size = (number(1, 150), number(1, 150))
    left, top = number(0, size[1] - 1), number(0, size[0] - 1)
    box = (left, top, number(left + 1, size[1]), number(top + 1, size[0]))
    chain = [steps.resize(size=size, filter=name, like=like), steps.crop(box=box)]
    assert_within(as_bytes(chain, file), as_bytes(chain, as_viewed(Image.open(io.BytesIO(file)))))


@pytest.mark.parametrize("sampling", [0x411111, 0x221111, 0x211111, 0x121111])
@pytest.mark.parametrize("height", [1, 2, 7, 30, 61])
def test_skipping_rows_of_a_jpeg_with_any_sampling(sampling, height):
    chain = [steps.crop(box=(0, 3, 70, 200)), steps.resize(size=(height, 70), filter="nearest")]
    for width in (2, 70):
        file = cv2.imencode(
            ".jpg", noise(200, width), [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
        )[1]
        assert_within(as_bytes(chain, file), as_bytes(chain, Image.open(io.BytesIO(file))))


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("width", [2, 9, 90])
def test_a_progressive_jpeg_stops_each_scan_below_the_window(subsampling, width):
    file = encoded(noise(400, width), "JPEG", progressive=True, subsampling=subsampling)
    whole = np.asarray(Image.open(io.BytesIO(file)))
    for bottom in range(1, 400, 7):
        assert_within(as_bytes([steps.crop(box=(0, 0, width, bottom))], file), whole[:bottom])


def test_paths_files_and_bytes(tmp_path):
    pixels = noise(30, 40)
    file = encoded(pixels)
    (tmp_path / "København").mkdir()
    for name in ("København/图片 1.PNG", "really a png.jpg", "caf\udce9.png"):
        (tmp_path / name).write_bytes(file)
        assert_within(inferry.decode(tmp_path / name), pixels)
        assert_within(inferry.decode(str(tmp_path / name)), pixels)
    for source in (
        file,
        bytearray(file),
        memoryview(file),
        io.BytesIO(file),
        np.frombuffer(file, np.uint8),
    ):
        assert_within(inferry.decode(source), pixels)


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        (np.zeros((4, 4, 3), np.float32), ["uint8", "float32"]),
        (np.zeros((3, 20, 20), np.uint8), ["[3, 20, 20]"]),
        (np.zeros((2, 4, 4, 3), np.uint8), ["as a list"]),
        (np.zeros((0, 4, 3), np.uint8), ["no pixels"]),
        (inferry.Picture(np.zeros((4, 4, 3), np.uint8), "rgba"), ["4 channels"]),
        (inferry.Picture(np.zeros((4, 4), np.uint8), "nv12"), ["height * 3 / 2"]),
        (b"", ["empty"]),
        (b"hello", ["not a JPEG"]),
        (None, ["NoneType"]),
        (7, ["int"]),
    ],
)
def test_what_is_no_picture_is_named(picture, words):
    with fails("invalid_picture", *words):
        inferry.decode(picture)
