"""RapidOCR, the PP-OCRv4 models in its package, and pages whose text is known."""

import io
import random
import sys
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from tools.extras import extra_packages

_PACKAGES = ("rapidocr-onnxruntime==1.4.4", "pyclipper==1.4.0", "shapely==2.2.0", "six==1.17.0")
_FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
_WORDS = """harbour ferry ticket morning bread coffee window garden river station museum yellow
market orange bridge candle winter letter kitchen Monday London Silver Total Change 2048 quickly
between number 17 travel green paper and the of for with from under bottle"""

# What RapidOCR does by default, in the words of inferry.yaml.
RAPIDOCR_SETTINGS = """\
preprocess:
  - color: bgr
  - resize: {cover: 736, only: enlarge, max: 2000, round: down,
             multiple: 32, round_multiple: nearest, like: opencv}
  - normalize: {scale: 1/255, mean: 0.5, std: 0.5}
postprocess: {box_score: 0.5, unclip: 1.6, dilate: true}
"""


def rapidocr(**settings):
    sys.path.append(str(extra_packages(*_PACKAGES)))
    from rapidocr_onnxruntime import RapidOCR

    return RapidOCR(**settings)


def reader_folder(folder, settings="", parts=("detect", "orient", "recognize")):
    models = extra_packages(*_PACKAGES) / "rapidocr_onnxruntime/models"
    folder.mkdir(exist_ok=True)
    for part in parts:
        (file,) = models.glob(f"*_{'cls' if part == 'orient' else part[:3]}_*")
        (folder / f"{part}.onnx").symlink_to(file)
    lines = "".join(f"{part}: {part}.onnx\n" for part in parts)
    (folder / "inferry.yaml").write_text(f"task: ocr\n{lines}{settings}")
    return folder


def page(kind, seed, angle=None):
    """A JPEG of a "receipt" or a "letter" as if scanned, and its pieces of text in order."""
    chance = random.Random(seed)
    is_receipt = kind == "receipt"
    width, height = (chance.randrange(600, 760), 1300) if is_receipt else (1240, 1754)
    name = "DejaVuSansMono" if is_receipt else chance.choice(["DejaVuSerif", "DejaVuSans"])
    size = chance.randrange(14, 28)
    font = ImageFont.truetype(_FONTS / f"{name}.ttf", size)
    image = Image.new("L", (width, height), 245)
    pen = ImageDraw.Draw(image)
    pieces = []
    for top in range(70, height - 100, 2 * size):
        words = chance.choices(
            _WORDS.split(), k=chance.randint(1, 3) if is_receipt else chance.randint(3, 9)
        )
        pieces.append(" ".join(words))
        pen.text((50, top), pieces[-1], 30, font)
        if is_receipt:
            pieces.append(f"{chance.uniform(0, 120):.2f}")
            pen.text((width - 50, top), pieces[-1], 30, font, anchor="ra")
    angle = chance.uniform(-0.6, 0.6) if angle is None else angle
    image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=245)
    grain = np.random.default_rng(seed).normal(0, 6, image.size[::-1])
    pixels = np.clip(np.asarray(image.filter(ImageFilter.GaussianBlur(0.7))) + grain, 0, 255)
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).convert("RGB").save(file, "JPEG", quality=80)
    return file.getvalue(), pieces


def errors(read, pieces):
    """The edit distance."""
    first, second = " ".join(read), " ".join(pieces)
    letters, steps = np.array([*map(ord, second)]), np.arange(len(second) + 1)
    row = steps
    for letter in first:
        best = np.minimum(row[1:] + 1, row[:-1] + (letters != ord(letter)))
        row = np.minimum.accumulate(np.r_[row[0] + 1, best] - steps) + steps
    return int(row[-1])
