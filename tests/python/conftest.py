import os
import signal
from pathlib import Path

import pytest
import skimage.data
from hypothesis import HealthCheck, settings

import inferry

settings.register_profile(
    "quick",
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("full", settings.get_profile("quick"), max_examples=3000)
settings.load_profile("quick")
# A job in the background ignores Ctrl-C, and would pass that on to the programs under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """An empty cache, so that pulling and converting really happen."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["INFERRY_CACHE"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("INFERRY_TEST_DATA"):
        pytest.skip("INFERRY_TEST_DATA is not set")
    return Path(os.environ["INFERRY_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def resnet18(cache):
    return inferry.pull("timm/resnet18.a1_in1k")


@pytest.fixture(scope="session")
def photos():
    """Of many shapes. The shared ones come on top of those that are always there."""
    samples = Path(skimage.data.__file__).parent
    paths = [
        samples / name for name in ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg")
    ]
    if folder := os.environ.get("INFERRY_TEST_DATA"):
        paths += sorted(Path(folder, "coco/images").resolve().iterdir())[::4]
        paths += sorted(Path(folder, "frames").resolve().glob("*.jpg"))[:1]
    return paths
