"""Packs the wheel in dist/ with the GPU's tests and benchmark, and all they need but torch."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipapp
from importlib.metadata import version
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

ROOT = Path(__file__).parents[1]
SOURCES = ["tests/gpu/*.py", "tests/python/basics.py", "bench/__init__.py", "bench/gpu.py"]
SOURCES += ["bench/photos.py", "bench/timing.py"]


def write_photos(folder: Path) -> None:
    """JPEGs of about the sizes of ImageNet's."""
    folder.mkdir()
    samples = [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    for i, short in enumerate(np.random.default_rng(0).integers(300, 500, 32).tolist()):
        size = (short, 500) if i % 4 == 3 else (500, short)
        Image.fromarray(samples[i % 3]).resize(size).save(folder / f"{i:02}.jpg", quality=90)


def main(target: Path) -> None:
    (wheel,) = (ROOT / "dist").glob("*.whl")
    with tempfile.TemporaryDirectory() as temporary:
        kit = Path(temporary)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
        subprocess.run([*pip, kit, "--no-deps", wheel], check=True)
        needed = [f"{name}=={version(name)}" for name in ("numpy", "pillow", "pytest")]
        subprocess.run([*pip, kit, *needed], check=True)
        (kit / "nvidia/cu13/lib").mkdir(parents=True)
        toolkit = Path(os.environ["INFERRY_CUDA_TOOLKIT"])
        shutil.copy(next(toolkit.rglob("libnvjpeg.so.13")), kit / "nvidia/cu13/lib")
        for file in (file for pattern in SOURCES for file in ROOT.glob(pattern)):
            copy = kit / file.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        write_photos(kit / "photos")
        shutil.copy(ROOT / "tools/gpu_kit_main.py", kit / "__main__.py")
        zipapp.create_archive(kit, target, compressed=True)
    print(f"{target}: {target.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
