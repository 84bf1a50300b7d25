"""Tensors and models shared with PyTorch and CuPy."""

import numpy as np
import pytest
import torch
from basics import encoded, fails, noise

import inferry
from inferry import Preprocess, Tensor, steps

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU")
CHAIN = [steps.resize(size=64)]
BUSY_CYCLES = 50_000_000


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_torchs_stream_and_ours_wait_for_each_other(has_own_stream):
    pre = Preprocess(CHAIN, device="cuda")
    pictures = [noise(500, 500, seed=seed) for seed in range(12)]
    sources = [torch.from_numpy(picture).cuda() for picture in pictures]
    torch.cuda.synchronize()
    copies = []
    with torch.cuda.stream(torch.cuda.Stream() if has_own_stream else None):
        for source in sources:
            # The stream lags, and both sides drop their tensors while it still has work on them.
            torch.cuda._sleep(BUSY_CYCLES)
            batch = torch.from_dlpack(pre(source.clone()))
            torch.cuda._sleep(BUSY_CYCLES)
            copies.append(batch.clone())
        assert np.array_equal(torch.cat(copies).cpu(), Preprocess(CHAIN)(pictures))


def test_memory_is_shared_both_ways():
    theirs = torch.arange(24, device="cuda").reshape(2, 3, 4).permute(2, 0, 1)
    ours = Tensor(theirs)
    assert (ours.device, ours.address) == ("cuda:0", theirs.data_ptr())
    assert torch.from_dlpack(ours).data_ptr() == ours.address
    assert np.array_equal(ours.to("cpu"), theirs.cpu())


def test_cupy_with_a_stream_that_goes_away():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        batch = cupy.from_dlpack(Preprocess(CHAIN, device="cuda")(cupy.asarray(noise(90, 70))))
        assert np.array_equal(batch.get(), Preprocess(CHAIN)(noise(90, 70)))
    del batch
    inferry.release_idle_memory()


def torch_folder(folder, module, config):
    torch.jit.trace(module, torch.zeros(2, 3, 64, 64)).save(folder / "model.torchscript")
    chain = "[resize: {size: 64}, scale: 1/255]"
    (folder / "inferry.yaml").write_text(f"{config}\npreprocess: {chain}\n")
    return folder


def test_photos_to_labels_through_the_torch_engine(tmp_path):
    means = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    folder = torch_folder(tmp_path, means, "task: classify\nlabels: [red, green, blue]")
    tinted = [
        noise(80 + i, 120, seed=i) >> (1 - np.eye(3, dtype=np.uint8)[i % 3]) for i in range(40)
    ]
    files = [encoded(picture, "JPEG") for picture in tinted]
    for decode in ("exact", "fast"):
        model = inferry.load(folder, engine="torch", device="cuda", batch_size=16, decode=decode)
        labels = [result.classes[0].label for result in model(files)]
        assert labels == [model.labels[i % 3] for i in range(40)]


def test_masks_through_the_torch_engine(tmp_path):
    folder = torch_folder(tmp_path, torch.nn.ReLU(), "task: segment")
    masks = [
        inferry.load(folder, engine="torch", device=device)(noise(90, 70)).mask.numpy()
        for device in ("cpu", "cuda")
    ]
    assert np.mean(masks[0] != masks[1]) < 0.001


def test_a_session_answers_where_it_was_asked_and_survives_a_full_gpu():
    class Repeat(torch.nn.Module):
        def forward(self, x):
            return x.repeat(int(x[0]))

    session = inferry.Session(Repeat(), engine="torch", device="cuda")
    with fails("out_of_memory"):
        session.run({"x": np.array([2**40])})
    with fails("out_of_memory"):
        Tensor.empty([2**42], "uint8", "cuda")
    assert session.run({"x": np.array([2])})["output_0"].numpy().tolist() == [2, 2]
    assert session.run({"x": torch.tensor([2]).cuda()})["output_0"].device == "cuda:0"
