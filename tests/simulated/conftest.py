"""Tests that look inside the simulated GPU. test_simulated_gpu.py runs them."""

import ctypes
import os

import pytest


class Simulator:
    def __init__(self):
        self.library = ctypes.CDLL(os.environ["INFERRY_ONNXRUNTIME_LIBRARY"])
        self.library.simulated_count.restype = ctypes.c_int64
        self.library.simulated_journal.restype = ctypes.c_char_p
        self.library.simulated_new_stream.restype = ctypes.c_void_p

    def count(self, name):
        """Since the last call."""
        return self.library.simulated_count(name.encode())

    def providers(self):
        """Their options since the last call, in the order in which they were added."""
        options = {}
        for line in self.library.simulated_journal().decode().splitlines():
            provider, key, value = line.split(" ", 2)
            options.setdefault(provider, {})[key] = value
        return options


@pytest.fixture
def simulator(tmp_path, monkeypatch):
    monkeypatch.setenv("INFERRY_CACHE", str(tmp_path / "cache"))
    simulator = Simulator()
    simulator.providers()
    for name in ("preprocessings", "downloaded", "jpeg_batches", "jpeg_files"):
        simulator.count(name)
    return simulator
