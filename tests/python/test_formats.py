import io
import struct
import subprocess
import tempfile
import zlib

import cv2
import numpy as np
import pillow_avif  # noqa: F401
import pillow_heif
import pytest
import tifffile
from helpers import CAT, as_bytes, assert_within, encoded, fails, noise
from PIL import Image
from references import as_viewed

import inferry
from inferry import steps

pillow_heif.register_heif_opener()

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"]
REFUSED = {
    "imagers_rgb32f_bw.tiff": "float",
    "imagers_rgb32f_color.tiff": "float",
    "pillow_12bit.cropped.tif": "12-bit",
    "pillow_hopper.Lab.tif": "Lab",
}


def photo():
    return Image.open(CAT).convert("RGB")


def pillows(file):
    return as_viewed(Image.open(io.BytesIO(file)))


def shared_reference(path):
    """Pillow's pixels, or another library's where Pillow cannot give them. Also the tolerance."""
    if path.name == "imagers_rgb32bf.bmp":
        return as_viewed(Image.open(path.with_name("imagers_rgb32.bmp"))), 0
    if path.name == "imagers_hpredict_cmyk.tiff":
        return as_viewed(cmyk_with_alpha(path)), 0
    if path.name in ("tbbn2c16.png", "tbgn2c16.png", "tbbn0g04.png"):
        # Pillow compares the transparent colour at the wrong depth.
        return as_viewed(Image.open(io.BytesIO(with_opencv_alpha(path)))), 0
    # Pillow divides premultiplied colours by their alpha, which rounds them once more.
    is_premultiplied = path.name in ("pillow_tiff_16bit_RGBa.tiff", "imagers_hpredict.tiff")
    return as_viewed(Image.open(path)), int(is_premultiplied)


def cmyk_with_alpha(path):
    with tempfile.NamedTemporaryFile() as plain:
        subprocess.run(["tiffcp", "-c", "none", path, plain.name], check=True)
        samples = tifffile.imread(plain.name)
    image = Image.frombytes("CMYK", samples.shape[1::-1], samples[..., :4].tobytes()).convert("RGB")
    image.putalpha(Image.fromarray(samples[..., 4]))
    return image


def with_opencv_alpha(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 2:
        level = Image.open(path).info["transparency"] * 17
        pixels = np.dstack(
            [pixels, pixels, pixels, np.where(pixels == level, 0, 255).astype(np.uint8)]
        )
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.mark.parametrize(
    "folder",
    ["avif", "bmp", "gif", "heic", "jpeg", "orientation", "png", "pngsuite", "tiff", "webp"],
)
def test_shared_files_decode_as_a_viewer_shows_them(data, folder):
    paths = sorted((data / "formats" / folder).iterdir())
    assert paths
    window = [steps.crop(size=(3, 5))]
    wrong = []
    for path in paths:
        if path.name in REFUSED:
            with fails("unsupported", path.name, REFUSED[path.name]):
                inferry.decode(path)
            continue
        expected, tolerance = shared_reference(path)
        actual = inferry.decode(path).numpy()
        if (
            actual.shape != expected.shape
            or np.abs(actual.astype(int) - expected).max() > tolerance
        ):
            wrong.append(path.name)
        assert_within(as_bytes(window, path), as_bytes(window, actual))
    assert not wrong


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
@pytest.mark.parametrize("file_format", FORMATS)
def test_files_that_pillow_writes(file_format, mode):
    if (file_format, mode) == ("JPEG", "RGBA"):
        mode = "CMYK"
    image = photo().convert(mode)
    if mode == "RGBA":
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    file = encoded(image, file_format)
    assert_within(inferry.decode(file), pillows(file))


@pytest.mark.parametrize("size", [(64, 48), (57, 31), (2, 1)])
@pytest.mark.parametrize("levels", ["full", "limited"])
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_avif_colours_are_pillows(subsampling, levels, size):
    file = encoded(noise(*size), "AVIF", subsampling=subsampling, range=levels, speed=10)
    assert_within(inferry.decode(file), pillows(file))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["AVIF", "HEIF"])
def test_containers_with_their_own_rotation(file_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encoded(photo().resize((96, 64)), file_format, exif=exif.tobytes())
    expected = pillows(file)
    assert expected.shape[:2] == ((96, 64) if orientation > 4 else (64, 96))
    assert_within(inferry.decode(file), expected)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(file_format):
    file = encoded(np.array([[0, 256, 32768, 65535]], np.uint16), file_format)
    for picture in (file, Image.open(io.BytesIO(file))):
        assert inferry.decode(picture).numpy()[0, :, 0].tolist() == [0, 1, 128, 255]


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("pieces", [{"rowsperstrip": 7}, {"tile": (16, 32)}])
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
def test_tiff_layouts(dtype, pieces, planar):
    pixels = noise(37, 53, 4)
    stored = pixels.astype(dtype) * (257 if dtype != "u1" else 1)
    file = io.BytesIO()
    stored = stored.transpose(2, 0, 1) if planar == "separate" else stored
    tifffile.imwrite(
        file,
        stored.astype(dtype),
        photometric="rgb",
        planarconfig=planar,
        extrasamples=["unassalpha"],
        **pieces,
    )
    assert_within(inferry.decode(file.getvalue()), as_viewed(Image.fromarray(pixels)))


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_cut_off_file_is_an_error_even_below_the_crop(file_format):
    file = encoded(photo(), file_format)
    corner = inferry.Preprocess([steps.crop(box=(0, 0, 8, 8))])
    for share in (0.001, 0.01, 0.3, 0.6, 0.99):
        with fails("invalid_picture"):
            corner(file[: int(len(file) * share)])


def test_damaged_pixels_are_an_error():
    jpeg = encoded(photo(), "JPEG")
    with fails("invalid_picture", "damaged JPEG"):
        inferry.decode(jpeg[: len(jpeg) // 2] + b"\xff\xd9")
    png = bytearray(encoded(photo()))
    png[len(png) // 2] ^= 1
    with fails("invalid_picture", "damaged PNG", "checksum"):
        inferry.decode(png)


def png_of(width, height, rows=b""):
    def chunk(kind, contents):
        return (
            struct.pack(">I", len(contents))
            + kind
            + contents
            + struct.pack(">I", zlib.crc32(kind + contents))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def test_a_png_with_too_few_or_too_many_rows():
    assert inferry.decode(png_of(2, 1, b"\0\5\6" + bytes(500))).numpy()[0, :, 0].tolist() == [5, 6]
    with fails("invalid_picture", "damaged PNG"):
        inferry.decode(png_of(2, 2, b"\0\5\6"))


def test_a_huge_picture_is_refused_from_its_header():
    jpeg = bytearray(encoded(noise(8, 8), "JPEG"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 20000)
    bmp = bytearray(encoded(noise(8, 8), "BMP"))
    struct.pack_into("<ii", bmp, 18, 20000, 20000)
    gif = bytearray(encoded(noise(8, 8), "GIF"))
    struct.pack_into("<HH", gif, 6, 20000, 20000)
    inferry.release_idle_memory()
    for file in (png_of(20000, 20000), jpeg, bmp, gif):
        with fails("limit_exceeded", "20000 wide", "250000000"):
            inferry.decode(file)
    assert inferry.memory_stats().idle_bytes == 0


@pytest.mark.parametrize("file_format", FORMATS)
def test_limits_can_be_set(file_format):
    file = encoded(photo().resize((64, 64)), file_format)
    assert inferry.decode(file, limits=inferry.Limits(max_pixels=4096)).shape == (64, 64, 3)
    with fails("limit_exceeded", "4095"):
        inferry.decode(file, limits=inferry.Limits(max_pixels=4095))
    with fails("limit_exceeded", "100 bytes"):
        inferry.decode(file, limits=inferry.Limits(max_file_bytes=100))


@pytest.mark.parametrize("orientation", [1, 6])
def test_fast_decoding_is_pillows_draft_mode_with_a_margin(orientation):
    file = encoded(photo().resize((1800, 1200)), "JPEG", orientation)
    for short, reduction in ((400, 1), (256, 2), (150, 4), (20, 8)):
        chain = [steps.resize(short=short), steps.crop(size=short)]
        draft = Image.open(io.BytesIO(file))
        draft.draft("RGB", (1800 // reduction, 1200 // reduction))
        assert_within(as_bytes(chain, file, decode="fast"), as_bytes(chain, as_viewed(draft)))
    exact, fast = (
        inferry.Preprocess(chain, decode=mode)(file).mappings[0] for mode in ("exact", "fast")
    )
    assert fast.matrix == exact.matrix
