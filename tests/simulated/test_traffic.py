"""What crosses the bus, and in which order."""

import ctypes

import numpy as np
import pytest
import torch
from canned import canned_folder
from helpers import RED, color_classifier, encoded, fails, noise

import inferry
from inferry import Preprocess, Tensor, steps


def on_both(simulator, folder, picture, **filters):
    """The CPU's result, the GPU's, and the bytes that came back for that."""
    gpu = inferry.load(folder, device="cuda")
    simulator.count("downloaded")
    return (
        inferry.load(folder)(picture, **filters),
        gpu(picture, **filters),
        simulator.count("downloaded"),
    )


def test_a_batch_is_one_launch_and_one_copy_of_the_weights(simulator, tmp_path):
    model = inferry.load(color_classifier(tmp_path), device="cuda", batch_size=8, threads=1)
    model([noise(10 + i, 30 - i) for i in range(16)])
    assert simulator.count("preprocessings") == 2
    assert simulator.count("downloaded") == 16 * 3 * 4
    model = inferry.load(tmp_path, device="cuda", threads=4)
    simulator.providers()
    model([RED] * 40)
    assert simulator.providers() == {}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shape", [(21, 16, 16), (300, 8, 8), (32, 32, 5)])
def test_a_mask_comes_back_in_place_of_the_scores(simulator, tmp_path, shape, dtype):
    logits = np.random.default_rng(0).normal(size=shape).astype(dtype)
    chain = "[letterbox: {size: 64}]"
    folder = canned_folder(tmp_path, "task: segment", chain, logits=logits)
    cpu, gpu, downloaded = on_both(simulator, folder, noise(45, 70))
    assert gpu.to_dict() == cpu.to_dict()
    assert downloaded == cpu.mask.nbytes + 4
    logits.flat[-1] = np.nan
    with fails("engine_failure", "not finite"):
        inferry.load(canned_folder(tmp_path, "task: segment", logits=logits), device="cuda")(RED)


@pytest.mark.parametrize("head", ["yolo", "yolov5", "yolox"])
def test_only_likely_places_of_a_detector_come_back(simulator, tmp_path, head):
    rng = np.random.default_rng(1)
    table = rng.uniform(0, 1, (336, 9)).astype(np.float32)
    table[:, :4] *= 2 if head == "yolox" else 60
    table[:, 4:] *= np.where(rng.uniform(size=(336, 1)) < 0.06, 1, 0.2)

    def folder():
        config = f"task: detect\npostprocess: {{head: {head}}}"
        laid_out = table.T if head == "yolo" else table
        return canned_folder(tmp_path, config, "[resize: {size: 128}]", table=laid_out)

    for score, is_sifted in ((0.25, True), (1, True), (0.001, False)):
        cpu, gpu, downloaded = on_both(simulator, folder(), noise(50, 60), score=score)
        assert bool(cpu.objects) == (score < 1)
        assert gpu.to_dict() == cpu.to_dict()
        assert (downloaded < table.nbytes / 6) == is_sifted
    table[200, 1] = np.nan
    with fails("engine_failure", "not finite"):
        inferry.load(folder(), device="cuda")(RED, score=1)


def test_a_chain_cuts_its_objects_out_on_the_gpu(simulator, tmp_path):
    rows = [[4, 4, 20, 30, 0.9, 0], [30, 10, 60, 50, 0.8, 1]]
    canned_folder(tmp_path / "finder", "task: detect\npostprocess: {head: rows}", table=rows)
    color_classifier(tmp_path / "colors")
    (tmp_path / "inferry.yaml").write_text("task: detect\ndetect: finder\nclassify: colors\n")
    model = inferry.load(tmp_path, device="cuda")
    expected = inferry.load(tmp_path)(noise(80, 90)).to_dict()
    assert model(noise(80, 90)).to_dict() == expected
    simulator.count("downloaded")
    assert model(Tensor(noise(80, 90)).to("cuda")).to_dict() == expected
    assert simulator.count("downloaded") < 100


def test_jpegs_decode_together_and_a_damaged_one_fails_alone(simulator, tmp_path):
    files = [encoded(noise(40, 50, seed=seed), "JPEG") for seed in range(5)]
    Preprocess([], device="cuda")(files)
    assert simulator.count("jpeg_files") == 0
    others = [encoded(noise(40, 8), "JPEG"), encoded(noise(40, 50), "JPEG", progressive=True)]
    Preprocess([steps.resize(size=30)], device="cuda", decode="fast")(files + others)
    assert [simulator.count(name) for name in ("jpeg_batches", "jpeg_files")] == [1, 5]

    folder = color_classifier(tmp_path)
    model = inferry.load(folder, device="cuda", decode="fast", batch_size=8, threads=1)
    damaged = files[0][:900] + b"\xff\xd9"
    results = model([*files, damaged])
    assert results.pop().error.code == "invalid_picture"
    assert [one.to_dict() for one in results] == [model(file).to_dict() for file in files]


def test_dlpack_hands_streams_over(simulator):
    class Producer:
        def __dlpack__(self, stream=-1):
            asked.append(stream)
            return ours.__dlpack__()

    asked, ours = [], Tensor(noise(9, 9)).to("cuda")
    assert Tensor(Producer()).address == ours.address
    assert asked[-1] == 1
    assert np.array_equal(Tensor(torch.arange(3)), [0, 1, 2])

    theirs = simulator.library.simulated_new_stream()
    received = np.zeros(ours.shape, np.uint8)
    made = ours.clone()
    made.__dlpack__(stream=theirs)
    arguments = (received.ctypes.data, made.address, made.nbytes, theirs)
    simulator.library.simulated_copy(*map(ctypes.c_void_p, arguments))
    simulator.library.simulated_finish(ctypes.c_void_p(theirs))
    assert np.array_equal(received, noise(9, 9))


@pytest.mark.parametrize("on_device", [False, True])
def test_an_engine_in_python_gets_gpu_batches_only_if_it_asks(simulator, tmp_path, on_device):
    class Corner:
        formats = ("onnx",)
        inputs, outputs = (inferry.TensorInfo("x"),), ()

        def check_available(self): ...

        def load(self, source, options):
            self.on_device = on_device
            return self

        def run(self, inputs):
            self.device = inputs[0].device
            return [inputs[0][:, :, 0, 0]]

    inferry.register_engine("corner", engine := Corner())
    model = inferry.load(color_classifier(tmp_path), engine="corner", device="cuda")
    inferry.register_engine("corner", None)
    assert model(RED).classes[0].label == "red"
    assert engine.device == ("cuda:0" if on_device else "cpu")
