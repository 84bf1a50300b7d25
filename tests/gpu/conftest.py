"""These need a GPU, NumPy, Pillow and torch. test_simulated_gpu.py runs them without a GPU."""

import pytest

import inferry


@pytest.fixture(autouse=True)
def gpu():
    try:
        return inferry.gpu_name()
    except inferry.Error as error:
        pytest.skip(str(error))
