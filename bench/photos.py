import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import inferry

type Pixels = NDArray[np.uint8]

SETS = {"imagenet": "imagenet/images", "frames": "frames", "camera": "camera"}


def data_folder() -> Path:
    folder = Path(os.environ.get("INFERRY_TEST_DATA", "../shared/data"))
    if not folder.is_dir():
        sys.exit("bench: set INFERRY_TEST_DATA to the folder of test photos")
    return folder


def paths(name: str) -> list[Path]:
    return sorted((data_folder() / SETS[name]).resolve().iterdir())


@cache
def files(name: str) -> list[bytes]:
    return [path.read_bytes() for path in paths(name)]


@cache
def arrays(name: str) -> list[Pixels]:
    """Besides the sets, "thumbnail" is ImageNet's photos at 96 x 128."""
    if name == "thumbnail":
        shrink = inferry.Preprocess(
            [inferry.steps.resize(size=(96, 128))], dtype="uint8", layout="nhwc"
        )
        return [picture.copy() for picture in shrink(files("imagenet")[:50]).numpy()]
    return [inferry.decode(file).numpy().copy() for file in files(name)]
