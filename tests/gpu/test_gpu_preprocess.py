"""The GPU gives the CPU's bytes."""

import itertools

import numpy as np
import pytest
from basics import encoded, fails, noise
from PIL import Image

import inferry
from inferry import Picture, Preprocess, Tensor, steps

NORMALIZE = steps.normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], 1 / 255)
CLASSIFY = [steps.resize(short=256), steps.crop(size=224), NORMALIZE]
SIZES = [(1, 1), (2, 300), (97, 131), (224, 224), (375, 500), (896, 448)]
RESIZES = [
    {"filter": name, "like": like}
    for name, like in itertools.product(
        ["nearest", "nearest_exact", "bilinear", "bicubic", "lanczos", "area"],
        ["pillow", "pillow13", "torchvision", "opencv"],
    )
    if (name, like) != ("area", "torchvision")
    and (name != "nearest_exact" or like == "torchvision")
]
AFFINE = [[0.7, 0.4, -9], [-0.4, 0.7, 60]]
PERSPECTIVE = [*AFFINE, [0.002, -0.004, 1]]
CHAINS = [
    [steps.pad(batch=True, fill=[1, 2, 3])],
    [steps.letterbox(160), steps.color("bgr"), NORMALIZE],
    [steps.resize(short=100, max=160), NORMALIZE, steps.pad(stride=32), steps.pad(batch=True)],
    [steps.pad(square=True, align="center", fill=[9, 8, 7]), steps.resize(size=64)],
    [steps.resize(size=200), steps.warp(AFFINE, 90), steps.resize(size=50, like="opencv")],
    *(
        [steps.color("grey", like), steps.crop(size=(120, 100), fill=5)]
        for like in ("pillow", "torchvision", "opencv")
    ),
    *(
        [steps.warp(matrix, (80, 150), filter=name, border=border, fill=[4, 5, 6])]
        for matrix in (AFFINE, PERSPECTIVE)
        for name in ("nearest", "bilinear", "bicubic")
        for border in ("constant", "replicate")
    ),
]


def on_gpu(array):
    return Tensor(array).to("cuda")


def on_host(batch):
    assert batch.device == "cuda:0"
    return batch.to("cpu").numpy()


def assert_same_bytes(chain, pictures, moved=None, **options):
    expected = Preprocess(chain, **options)(pictures)
    batch = Preprocess(chain, device="cuda", **options)(moved or pictures)
    assert batch.shape == expected.shape
    assert on_host(batch).tobytes() == expected.numpy().tobytes()
    assert np.array_equal(on_host(batch.mask), expected.mask)


@pytest.mark.parametrize("settings", RESIZES, ids=lambda settings: "-".join(settings.values()))
def test_every_filter(settings):
    assert_same_bytes([steps.resize(size=(224, 112), **settings)], [noise(*s) for s in SIZES])


@pytest.mark.parametrize("chain", CHAINS)
def test_every_step(chain):
    pictures = [noise(*size) for size in SIZES[2:5]]
    assert_same_bytes(chain, pictures, [on_gpu(picture) for picture in pictures])


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_every_format_of_the_batch(dtype, layout):
    chain = CLASSIFY[:2] if dtype == "uint8" else CLASSIFY
    assert_same_bytes(chain, [noise(300, 400), noise(333, 250)], dtype=dtype, layout=layout)


def test_every_kind_of_picture():
    def pictures(place):
        rgb, frame = place(noise(60, 82)), place(noise(90, 82, 1)[..., 0])
        return [
            rgb[::-1, ::2],
            place(noise(3, 60, 82)).permute([1, 2, 0]),
            place(noise(60, 82, 4)),
            place(noise(60, 82, 1)),
            Picture(rgb, "bgr"),
            Picture(frame, "nv12"),
            Picture(frame, "i420"),
            Image.fromarray(noise(60, 82)),
            encoded(noise(60, 82, 4)),
            *(encoded(noise(60, 82), "JPEG", turn) for turn in range(1, 9)),
        ]

    chain = [steps.crop(box=[3, 5, 40, 57]), steps.resize(size=48)]
    assert_same_bytes(chain, pictures(Tensor), pictures(on_gpu))
    assert_same_bytes(chain, pictures(Tensor))


def test_an_empty_batch_and_a_bad_picture():
    pre = Preprocess(CLASSIFY, device="cuda")
    assert len(pre([])) == 0
    with fails("invalid_picture", "picture 1"):
        pre([noise(9, 9), b"no picture"])
    assert_same_bytes(CLASSIFY, [noise(9, 9)])


def test_fast_decoding_is_close_and_leaves_odd_files_to_the_cpu():
    smooth = Image.fromarray(noise(6, 8)).resize((400, 300), Image.BICUBIC)
    usual = [encoded(smooth, "JPEG", turn) for turn in range(1, 9)]
    usual.append(encoded(smooth.convert("L"), "JPEG"))
    odd = [encoded(smooth, "JPEG", progressive=True), encoded(smooth.convert("CMYK"), "JPEG")]
    odd.append(encoded(smooth))
    fast = Preprocess(CLASSIFY[:2], dtype="uint8", device="cuda", decode="fast")
    errors = on_host(fast(usual + odd)).astype(int) - Preprocess(CLASSIFY[:2])(usual + odd).numpy()
    assert np.abs(errors[: len(usual)]).mean(axis=(1, 2, 3)).max() < 2
    assert not errors[len(usual) :].any()
    with fails("invalid_picture", "cut off"):
        fast([usual[0], usual[0][:2000]])


def test_the_host_cannot_read_it_by_accident():
    tensor = on_gpu(noise(4, 4))
    for read in (Tensor.numpy, np.asarray):
        with fails("invalid_argument", "cannot read a tensor on cuda:0"):
            read(tensor)
    with pytest.raises(BufferError):
        np.from_dlpack(tensor, device="cpu")
    assert np.array_equal(on_host(inferry.decode(tensor)), noise(4, 4))
