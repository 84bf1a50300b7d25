"""The helpers that the GPU's tests need too, on a machine with few packages."""

import io
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import inferry


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), dtype=np.uint8)


def encoded(pixels, file_format="PNG", orientation=None, **settings):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation:
        settings["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    file = io.BytesIO()
    image.save(file, file_format, **settings)
    return file.getvalue()


@contextmanager
def fails(code, *words):
    with pytest.raises(inferry.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert str(word) in str(caught.value)
