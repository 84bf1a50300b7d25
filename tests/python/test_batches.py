import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_within, encoded, fails, noise
from PIL import Image

import inferry
from inferry import steps

CLASSIFY = [steps.resize(short=72), steps.crop(size=64), steps.normalize(0.5, 0.25, 1 / 255)]


def mixed_pictures():
    formats = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"]
    files = [
        encoded(noise(80 + 9 * i, 200 - 7 * i, seed=i), name) for i, name in enumerate(formats)
    ]
    return [*files, noise(30, 31), Image.fromarray(noise(99, 70))]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_mixed_batch_equals_its_pictures_alone(threads):
    pictures, pre = mixed_pictures(), inferry.Preprocess(CLASSIFY, threads=threads)
    batch = pre(pictures)
    assert_within(np.from_dlpack(batch), np.concatenate([pre(picture) for picture in pictures]))
    assert [mapping.original_size for mapping in batch.mappings] == [
        inferry.decode(picture).shape[:2] for picture in pictures
    ]


def test_threads_share_a_preprocess():
    pictures, pre = mixed_pictures(), inferry.Preprocess(CLASSIFY)
    with ThreadPoolExecutor(4) as pool:
        for batch in pool.map(pre, [pictures] * 12):
            assert_within(batch, pre(pictures))


def _shape_of_a_batch():
    return inferry.Preprocess(CLASSIFY, threads=2)(mixed_pictures()).shape


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_threads_of_its_own():
    expected = _shape_of_a_batch()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_shape_of_a_batch).get(60) == expected


def test_different_sizes_need_a_pad_to_the_batch():
    pictures = [noise(20, 30), noise(25, 10)]
    with fails("invalid_argument", "picture 1", "[25, 10]", "[20, 30]"):
        inferry.Preprocess([])(pictures)
    batch = inferry.Preprocess([steps.normalize(mean=3), steps.pad(batch=True)], layout="nhwc")(
        pictures
    )
    assert batch.shape == (2, 25, 30, 3)
    for slot, mask, picture in zip(batch.numpy(), batch.mask.numpy(), pictures, strict=True):
        assert mask.sum() == picture.size // 3
        assert_within(slot[mask == 1], picture.reshape(-1, 3) - 3.0)
        assert not slot[mask == 0].any()


def test_the_first_bad_picture_is_named(tmp_path):
    with fails("not_found", "gone.jpg", "No such file"):
        inferry.Preprocess(CLASSIFY)([noise(9, 9), tmp_path / "gone.jpg", b"junk"])


def test_an_empty_list_gives_an_empty_batch():
    assert inferry.Preprocess(CLASSIFY)([]).shape[0] == 0


def test_a_warm_batch_takes_no_new_buffers():
    pictures, pre = mixed_pictures(), inferry.Preprocess(CLASSIFY, threads=1)
    pre(pictures)
    before = inferry.memory_stats().allocations
    for _ in range(5):
        pre(pictures)
    assert inferry.memory_stats().allocations == before


def test_a_batch_that_is_held_is_never_reused():
    pre = inferry.Preprocess(CLASSIFY)
    first = np.from_dlpack(pre(noise(90, 90)))
    kept = first.copy()
    pre(noise(90, 90, seed=1))
    assert_within(first, kept)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("like", ["pillow", "opencv"])
def test_a_baseline_jpeg_is_never_held_at_full_size(like, orientation):
    file = encoded(np.zeros((2400, 3200, 3), np.uint8), "JPEG", orientation)
    inferry.release_idle_memory()
    before = inferry.memory_stats().used_bytes
    inferry.Preprocess([steps.resize(short=256, like=like), steps.crop(size=224)])(file)
    assert inferry.memory_stats().peak_used_bytes - before < 2400 * 3200 * 3 / 4
